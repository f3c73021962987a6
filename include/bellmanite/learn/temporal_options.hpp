#pragma once

// Options: ways of acting that last for many steps (Sutton, Precup and Singh, 1999).

#include <span>
#include <string>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite::learn {

struct Option {
  std::string name;
  /// The states in which it may be started.
  std::vector<StateIndex> initiation;
  /// Its action in each state. It stops where that is kNoAction or unavailable.
  DeterministicPolicy policy;
  /// The chance that it stops on entering each state. Empty means that it stops on leaving the
  /// initiation set.
  std::vector<double> termination{};
};

/// The option that heads for `targets` from the states `within`, and stops on leaving those. Its
/// policy maximises the expected discount^steps of getting there.
Option option_to_reach(const Mdp& mdp, std::string name, std::span<const StateIndex> within,
                       std::span<const StateIndex> targets, double discount = 0.9);

/// A model whose steps take varying time. Solve it with Discounted::by_pair(discounts).
struct OptionModel {
  /// The same states. Its actions are the model's own, if they are kept, and then the options. A
  /// pair's reward is the discounted sum until the option stops, and its probabilities are in
  /// proportion to E[discount^steps; it stops there].
  Mdp mdp;
  /// E[discount^steps] for each pair.
  std::vector<double> discounts;
};

/// The exact model of each option, by eliminating the states that it passes through. Without
/// `primitives`, a state keeps its own actions only if no option starts there. Of `solving`, the
/// reward and the progress callback are used.
OptionModel option_model(const Mdp& mdp, std::span<const Option> options, double discount,
                         bool primitives = true, const SolveOptions& solving = {});

}  // namespace bellmanite::learn

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite::learn {

/// Transitions that were observed, in any order, with states and actions by position.
struct Log {
  Labels state_labels;
  Labels action_labels;
  std::span<const StateIndex> states;
  std::span<const ActionIndex> actions;
  std::span<const double> rewards;
  std::span<const StateIndex> next_states;
  /// Non-zero where the process ended. If it is empty, every state that is never left is terminal.
  std::span<const std::uint8_t> terminated{};
};

struct EstimateOptions {
  double discount = 0.99;
  bool minimize = false;
  /// A model with the log's labels. Only its layout is used: which states are terminal or
  /// absorbing, which pairs exist, and where it starts. Without it, every state may have every
  /// action.
  std::optional<Mdp> like{};
  /// The worth of a state that is not terminal and is never left. By default it is the worst reward
  /// of the log, or 0 if that is better, for 1 / (1 - discount) steps; or undiscounted, for as many
  /// as there are states. So a policy does not seek out what nothing is known of.
  std::optional<double> unexplored_value{};
};

struct EstimatedModel {
  /// Each pair of the log, with its outcomes' frequencies and mean rewards. An unexplored state has
  /// one action, which ends the process for that state's worth. If no state is terminal and one is
  /// needed, a last one is added, labelled "end".
  Mdp mdp;
  /// How often each of its pairs was seen.
  std::vector<std::int64_t> counts;
  /// The pairs that the log never takes. The model leaves them out, so no policy rests on them.
  std::vector<StateIndex> uncovered_states;
  std::vector<ActionIndex> uncovered_actions;
  /// The states that are not terminal and are never left.
  std::vector<StateIndex> unexplored;
};

/// The maximum-likelihood model of a log, to be solved like any other.
EstimatedModel estimate_model(const Log& log, const EstimateOptions& options = {});

}  // namespace bellmanite::learn

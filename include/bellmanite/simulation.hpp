#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bellmanite/criteria.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite {

struct SimulationOptions {
  std::int64_t episodes = 1000;
  /// The most steps of an episode; by default a million. For Average it is the length of each run,
  /// which by default grows until the runs have settled.
  std::optional<std::int64_t> steps{};
  std::uint64_t seed = 0;
  double confidence = 0.95;
  /// How many episodes, from the first on, to keep step by step.
  std::int64_t trajectories = 0;
  /// The probability of starting in each state. Empty means the model's own start, or without one
  /// that each state with actions is as likely.
  std::vector<double> start{};
  /// Which of the model's rewards; empty means the first.
  std::string reward{};
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  /// Counts episodes as iterations. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

/// One episode: actions[t] in states[t] paid rewards[t], before any discount, and led to
/// states[t + 1].
struct Trajectory {
  std::vector<std::int64_t> states;
  std::vector<ActionIndex> actions;
  std::vector<double> rewards;
};

struct Simulation {
  /// Of the returns.
  double mean = 0;
  double standard_error = 0;
  /// A confidence interval for the policy's value from the start: Student's, or Wilson's for a
  /// probability. It is widened by all that episodes which were cut short could still have earned,
  /// and for Average by any drift that the runs still show.
  double lower = 0;
  double upper = 0;
  double confidence = 0;

  /// What the criterion makes of each episode, and its steps.
  std::vector<double> returns;
  std::vector<std::int64_t> lengths;
  /// The episodes that the limit on steps has cut short.
  std::int64_t truncated = 0;
  std::vector<Trajectory> trajectories;
};

/// Estimates a policy's value by running it. Episode k depends only on the seed and on k.
///
/// An episode ends where the model or the criterion does, where nothing more can be earned, or
/// when the discount has fallen to 1e-9. A run for Average counts its last two thirds. A step takes
/// constant time, after one pass over the rows that the policy uses.
Simulation simulate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                    const SimulationOptions& options = {});

}  // namespace bellmanite

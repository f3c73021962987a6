#pragma once

// The ways to learn step by step. Each moves an estimate toward a target, by the step size times
// the difference, which is the TD error. Those for control act epsilon-greedily, and break ties at
// random. Past a termination the future is worth 0; past a truncation it keeps its estimate.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/features.hpp"
#include "bellmanite/learn/neural.hpp"
#include "bellmanite/learn/temporal_options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite::learn {

/// Each available action is as likely.
struct Uniform {};
/// Writes the probability of each action. With many seeds, it is called from many threads.
using PolicyFunction =
    std::function<void(const Observation& observation, std::span<double> probabilities)>;
/// A policy to follow. The two tables need numbered states; without a model, each state has a pair
/// for every action.
using Behavior = std::variant<Uniform, DeterministicPolicy, StochasticPolicy, PolicyFunction>;

/// Eligibility traces. They fade by discount * lambda each step, and are dropped below 1e-4.
struct Traces {
  double lambda = 0;
  /// Whether a new visit adds 1 to a trace, or sets it to 1. Features other than 0 and 1 always
  /// add.
  bool accumulating = false;
};

// Tabular prediction.

/// The target is the episode's return.
struct MonteCarlo {
  Behavior policy{};
  bool first_visit = true;
};

/// The target is n rewards and then V; with traces, where n must be 1, the lambda-return.
struct Td {
  Behavior policy{};
  std::int64_t n = 1;
  Traces traces{};
};

// Tabular control.

/// r + discount max_a Q(s', a).
struct QLearning {};
/// Two tables: one picks the next action and the other values it, so noise does not add up.
struct DoubleQLearning {};
/// r + discount Q(s', a') for the action taken next; with traces, SARSA(lambda).
struct Sarsa {
  Traces traces{};
};
/// r + discount E[Q(s', a')] under the epsilon-greedy policy.
struct ExpectedSarsa {};

/// Q-learning, and after each step so many more on outcomes drawn from those seen so far.
struct DynaQ {
  std::int64_t planning_steps = 10;
};

/// After each step, expected backups over the outcomes seen so far, for the pairs whose targets
/// have moved the most, if by more than `threshold`. Its default step size is 1.
struct PrioritizedSweeping {
  std::int64_t planning_steps = 10;
  double threshold = 0;
};

/// Q-learning among options, with one update each time one stops. Without `primitives`, a state
/// offers its own actions only if no option starts there.
struct SmdpQLearning {
  std::vector<Option> options;
  bool primitives = true;
};

/// The same choices, but each step updates every option that would have taken that action.
struct IntraOptionQLearning {
  std::vector<Option> options;
  bool primitives = true;
};

// Linear prediction. With a `behavior`, that is followed instead of the policy, and updates are
// weighted by the ratio of their probabilities.

/// Semi-gradient TD(lambda). Off-policy, it may diverge.
struct LinearTd {
  Features features;
  Behavior policy{};
  std::optional<Behavior> behavior{};
  Traces traces{};
};

/// TD with gradient correction, which descends the projected Bellman error and is stable
/// off-policy.
struct Tdc {
  Features features;
  Behavior policy{};
  std::optional<Behavior> behavior{};
  /// The step size of the second weights, as a multiple of that of the first.
  double correction_ratio = 4;
};

/// Least-squares TD(lambda): the weights at which all updates so far add up to zero. It has no step
/// size. A step costs the square of the active features, and reading the weights the cube of all.
struct Lstd {
  Features features;
  Behavior policy{};
  std::optional<Behavior> behavior{};
  double lambda = 0;
};

/// Descends the mean squared Bellman residual. An unbiased gradient takes two independent steps
/// from each state, so it needs a Simulator.
struct ResidualGradient {
  Features features;
  Behavior policy{};
};

// Linear control.

/// Semi-gradient SARSA(lambda), with weights for each action.
struct LinearSarsa {
  Features features;
  Traces traces{};
};

using Algorithm =
    std::variant<MonteCarlo, Td, QLearning, DoubleQLearning, Sarsa, ExpectedSarsa, DynaQ,
                 PrioritizedSweeping, SmdpQLearning, IntraOptionQLearning, LinearTd, Tdc, Lstd,
                 ResidualGradient, LinearSarsa, Dqn, NeuralFittedValueIteration, Feudal>;

}  // namespace bellmanite::learn

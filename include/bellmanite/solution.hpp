#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bellmanite/criteria.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite {

/// The one-step receipt for a state's value.
struct Explanation {
  struct Outcome {
    StateIndex next_state = 0;
    double probability = 0;
    double reward = 0;
    /// The discount times the next state's value; for Average, its bias less the gain for this
    /// step.
    double future = 0;
    /// probability * (reward + future). An action's contributions add up to its q.
    double contribution = 0;
  };
  struct Action {
    ActionIndex action = 0;
    double q = 0;
    /// How much worse than the best action; never negative.
    double gap = 0;
    /// Whether the bounds allow that no action is better.
    bool optimal = false;
    std::vector<Outcome> outcomes;
  };
  StateIndex state = 0;
  double value = 0;
  /// The available actions, best first. None for a terminal state.
  std::vector<Action> actions;
};

/// One iteration of a solve.
struct Iterate {
  /// The values that the iteration started from, and the policy that is greedy for them.
  std::vector<double> values;
  DeterministicPolicy policy;
  /// The states whose action differs from the iteration before, or from the initial policy.
  std::int64_t policy_changes = 0;
  double error_bound = 0;
};

/// What a solve finds, for a model of any kind. Arrays are in the order of its states.
struct SolutionBase {
  explicit SolutionBase(Criterion solved) : criterion(std::move(solved)) {}

  Criterion criterion;
  bool minimize = false;
  std::string reward;

  /// lower <= V <= upper in every state, rounding included, where V is the optimal value for
  /// `solve` and the policy's for `evaluate`. Over a finite horizon, those of the first step.
  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
  /// The largest distance from `values` to either bound. An infinite value has no error.
  double error_bound = 0;
  /// The value of this policy lies within the bounds too. Over a finite horizon it has one block
  /// of states for each step. After evaluating a stochastic policy, it is the likeliest action.
  DeterministicPolicy policy;
  /// Over a finite horizon: horizon + 1 blocks of states, ending with the terminal values.
  std::vector<double> values_by_step;
  /// Bounds on the errors of `values_by_step`: one for each of its blocks, or for each entry.
  std::vector<double> errors_by_step;

  /// For Average, whose `values` are the gains: the policy's bias, which is what each state earns
  /// beyond its gain in all. It has no bounds. Q is then r - gain * duration + P bias.
  std::vector<double> bias;

  bool converged = false;
  /// What really ran.
  Method method = Method::kAuto;
  /// The parts that the method drew on, such as "bicgstab", in the order of their first use.
  std::vector<std::string> techniques;
  InstructionSet instruction_set = InstructionSet::kAuto;
  int threads = 1;
  std::int64_t iterations = 0;
  double seconds = 0;
  std::vector<Iterate> trace;
};

/// What `solve` and `evaluate` return for an Mdp.
struct Solution : SolutionBase {
  /// Sorts the states that the criterion lists.
  Solution(Mdp model, Criterion solved);

  Mdp mdp;

  /// The expected value under the model's start distribution, if it has one.
  [[nodiscard]] std::optional<double> initial_value() const;
  /// Q of every state-action pair.
  [[nodiscard]] std::vector<double> q(std::int64_t step = 0) const;

  [[nodiscard]] double value(const Label& state, std::int64_t step = 0) const;
  /// Nothing for a terminal state.
  [[nodiscard]] std::optional<Label> action(const Label& state, std::int64_t step = 0) const;
  /// Every action that the bounds cannot tell from the best, so all truly optimal ones.
  [[nodiscard]] std::vector<Label> optimal_actions(const Label& state, std::int64_t step = 0) const;
  [[nodiscard]] Explanation explain(const Label& state, std::int64_t step = 0) const;
  /// `explain` for a state given by position. Both read only that state's rows.
  [[nodiscard]] Explanation explain_at(StateIndex state, std::int64_t step = 0) const;
};

/// The accuracy asked for is beyond what double precision can prove for this model.
template <typename Partial>
class AccuracyErrorOf : public std::runtime_error {
 public:
  AccuracyErrorOf(const std::string& message, Partial partial)
      : std::runtime_error(message), partial_(std::make_shared<Partial>(std::move(partial))) {}

  /// The best that was reached, with true bounds.
  [[nodiscard]] const Partial& solution() const { return *partial_; }

 private:
  std::shared_ptr<const Partial> partial_;
};

using AccuracyError = AccuracyErrorOf<Solution>;

}  // namespace bellmanite

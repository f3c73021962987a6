#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/network.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite::learn {

namespace detail {
struct Learned;
}

/// The estimates grew without bound.
class DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A comparison with the exact solution. Values are expected from where episodes start.
struct Grade {
  /// What the greedy policy really earns, or the policy that was predicted.
  double value = 0;
  /// For control: the optimum, and how much worse `value` is. Otherwise NaN.
  double optimal_value = 0;
  double regret = 0;
  /// The root mean square, over the states that are not terminal, of the estimates' distance from
  /// the optimal values or from the predicted policy's.
  double value_error = 0;
};

/// What has been learned: the values of states, or of actions. Immutable, and cheap to copy.
class ValueFunction {
 public:
  /// Without them, whatever speaks of actions is an InputError.
  [[nodiscard]] bool has_action_values() const;

  // For numbered states, an observation needs only `state`. Without a mask, the last one seen there
  // applies.
  [[nodiscard]] double value(const Observation& observation) const;
  /// The worst possible value for an action that is unavailable.
  [[nodiscard]] std::vector<double> q(const Observation& observation) const;
  /// The first of the best actions, or kNoAction if there is none.
  [[nodiscard]] ActionIndex act(const Observation& observation) const;

  // These three need numbered states. Without a model, each has a pair for every action.
  [[nodiscard]] std::vector<double> values() const;
  [[nodiscard]] std::vector<double> pair_q() const;
  [[nodiscard]] DeterministicPolicy policy() const;

  /// Of a linear method: for each feature, one weight or one for each action. Otherwise empty.
  [[nodiscard]] std::span<const double> weights() const;
  /// Of a method with options: for each state, the value of each action and then of each option.
  /// Above, an action is then worth the best choice that begins with it.
  [[nodiscard]] std::span<const double> option_q() const;
  /// Of a method with built-in networks: its Q-network, or a feudal manager and worker. Scales are
  /// folded in, so each takes an observation as it is, or one-hot, and gives the values as in `q`.
  [[nodiscard]] std::span<const std::vector<NetworkLayer>> networks() const;

  /// Needs an environment whose model is known. Of `solving`, threads and progress are used.
  [[nodiscard]] Grade grade(const SolveOptions& solving = {}) const;

  /// For the library's own layers.
  explicit ValueFunction(detail::Learned learned);
  [[nodiscard]] const detail::Learned& learned() const { return *learned_; }

 private:
  std::shared_ptr<const detail::Learned> learned_;
};

}  // namespace bellmanite::learn

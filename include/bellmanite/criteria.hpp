#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite {

/// V(s) = max_a [ r(s, a) + discount * sum_s' P(s' | s, a) V(s') ], for 0 <= discount < 1.
struct Discounted {
  explicit Discounted(double factor) : discount(factor) {}
  double discount;
};

/// V_t(s) = max_a [ r_t(s, a) + discount * sum_s' P_t(s' | s, a) V_{t+1}(s') ] for the steps
/// t = 0..horizon-1, with 0 <= discount <= 1. A state without actions at step t is worth 0 then.
struct FiniteHorizon {
  explicit FiniteHorizon(std::int64_t steps, double factor = 1)
      : horizon(steps), discount(factor) {}
  std::int64_t horizon;
  double discount;
  /// V_horizon, by state. Empty means 0.
  std::vector<double> terminal_values;
  /// For transitions or rewards that vary: the model of each step, all with the same state and
  /// action labels. Empty means the solved model at every step.
  std::vector<Mdp> models;
  /// For rewards alone that vary: for each step, the reward of every pair of that step's model.
  /// Empty means the model's own.
  std::vector<std::vector<double>> rewards;
};

using Criterion = std::variant<Discounted, FiniteHorizon>;

}  // namespace bellmanite

#pragma once

#include <span>
#include <vector>

#include "bellmanite/solution.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// How a solution's criterion weighs each pair, where that is not the same for all. The numbers are
/// checked on the way.
struct Timing {
  explicit Timing(const Solution& solution);

  /// The discount of every pair, or the largest.
  double discount = 1;
  /// Empty unless the discount varies: each pair's, and its distance below `discount`.
  std::vector<double> kept;
  std::vector<double> lost;
  /// In continuous time, a jump's reward comes in over its whole length, and counts `kept` times.
  bool discounts_rewards = false;
  /// For an average, unless every pair takes one step.
  std::span<const double> durations;
  /// Bounds the relative error of all these.
  double error = 0;

 private:
  void set_discounts(const Model& model, const Discounted& criterion);
};

}  // namespace bellmanite::detail

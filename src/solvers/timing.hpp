#pragma once

#include <span>
#include <vector>

#include "bellmanite/solution.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// How far a discount such as 0.99999 is from the double that stands for it. The values move by
/// this much times V / (1 - discount), which can be more than all the rounding of a solve.
double typing_error(double discount);

/// The number of decisions, if they are counted.
std::optional<std::int64_t> horizon_of(const SolutionBase& solution);

/// How a solution's criterion weighs each pair, where that is not the same for all. The numbers are
/// checked on the way.
struct Timing {
  explicit Timing(const Solution& solution);

  /// Makes a plain discount one by pair, of which the common part is 1.
  void make_discount_a_chance_to_end(PairIndex pairs);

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

/// What Timing holds for one pair, in constant time. It takes the criterion as checked.
struct PairTiming {
  PairTiming(const Solution& solution, PairIndex pair);

  double discount = 1;
  bool discounts_rewards = false;
  double duration = 1;
  double error = 0;
};

}  // namespace bellmanite::detail

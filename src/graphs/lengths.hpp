#pragma once

// The arithmetic of path lengths. A `Bound` is a plain number that rules most arcs out cheaply: one
// can shorten a path only if floor_of(its tail's length) + weight <= ceiling_of(its head's).

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "bellmanite/graphs.hpp"

namespace bellmanite::graphs {

__extension__ using Int128 = __int128;

/// Exact, in a `Sum` that no path overflows.
template <typename Sum>
struct WholeLengths {
  using Weight = std::int64_t;
  using Length = Sum;
  using Bound = Sum;
  static constexpr bool kRounds = false;
  static constexpr Length kFar = Sum{1} << (8 * sizeof(Sum) - 2);

  [[nodiscard]] Length extend(Length length, Weight weight) const { return length + weight; }
  static bool is_shorter(Length left, Length right) { return left < right; }
  static Sum value(Length length) { return length; }
  static Bound floor_of(Length length) { return length; }
  static Bound ceiling_of(Length length) { return length - 1; }
};

/// The plain sum of the weights, and beside it what rounding has lost, plus the doubt in each
/// weight.
struct RoundedLengths {
  using Weight = double;
  struct Length {
    double sum = 0;
    double rest = 0;
  };
  using Bound = double;
  static constexpr bool kRounds = true;
  static constexpr Length kFar{kUnreached<double>, 0};

  double rtol;
  double atol;
  /// The logarithm of a rounded rate near 1 is off by the rate's rounding, however small it is. The
  /// cap keeps that from swamping weights that are merely in small units.
  double rate_doubt;
  static constexpr double kMostShareOfRateDoubt = 1e-10;

  [[nodiscard]] Length extend(Length length, Weight weight) const {
    const double sum = length.sum + weight;
    const double from_weight = sum - length.sum;
    const double lost = (length.sum - (sum - from_weight)) + (weight - from_weight);
    const double size = std::abs(weight);
    const double doubt = (rtol * size + atol) + std::min(rate_doubt, kMostShareOfRateDoubt * size);
    return {sum, length.rest + (lost + doubt)};
  }
  /// By far more than the rests' own rounding, which so can neither close a cycle nor go on for
  /// ever.
  static bool is_shorter(Length left, Length right) {
    constexpr double kMargin = 0x1p-30;
    return (left.sum - right.sum) + (left.rest - right.rest) < -kMargin * std::abs(left.rest);
  }
  static double value(Length length) { return length.sum; }
  static Bound floor_of(Length length) { return length.sum + (length.rest - spread_of(length)); }
  static Bound ceiling_of(Length length) { return length.sum + (length.rest + spread_of(length)); }

 private:
  static double spread_of(Length length) {
    return 0x1p-50 * std::abs(length.sum) + 0x1p-20 * std::abs(length.rest);
  }
};

}  // namespace bellmanite::graphs

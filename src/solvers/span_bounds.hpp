#pragma once

#include <span>

#include "backends/operator.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::detail {

/// What one backup proves about a discounted equation (MacQueen, 1966), whatever the values were:
///
///     T v + discount / (1 - discount) * min(T v - v) <= V_greedy <= V*
///     V* <= T v + discount / (1 - discount) * max(T v - v)
///
/// Here with rounding, and for an operator whose rewards are shifted.
struct SpanBounds {
  SpanBounds(const EquationFacts& facts, const Change& change, double shift);

  /// Every state's bounds. Those of terminal states are exact.
  [[nodiscard]] Enclosure enclose(Operator& op, Team& team) const;

  /// What to add to a state's backed-up value to get its bounds, and the estimate between them.
  double below;
  double estimate;
  double above;
  /// The largest distance from the estimate to a bound, and the part of it that is rounding.
  double error;
  double noise;
  /// No value is smaller, or larger, in size.
  double smallest;
  double largest;
};

}  // namespace bellmanite::detail

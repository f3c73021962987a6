#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Finds U with T U <= U, or L with T L >= L, rounding included. Each is the fixed point of a
/// backup that is inflated by more than rounding needs; the surplus is the slack in which the
/// inequality can be verified.
class BoundSearch {
 public:
  /// The least surplus that leaves any slack.
  static double least_surplus(const EquationFacts& facts);

  BoundSearch(Operator& op, Context& context, double surplus);

  /// Moves a guess to an upper bound, for a direction of +1, or a lower one, for -1. On success the
  /// operator's policy is greedy for it.
  bool find(double direction, std::span<double> bound);

 private:
  struct Residuals {
    /// The states where the bound fails, or is looser than it need be.
    std::int64_t unsettled = 0;
    double largest = 0;
    double least_slack = 0;

    void operator+=(const Residuals& other) {
      *this = {unsettled + other.unsettled, std::max(largest, other.largest),
               std::min(least_slack, other.least_slack)};
    }
  };

  /// Leaves in backed_up the residuals that are not yet well within their state's slack.
  Residuals compare(double direction, std::span<const double> bound);
  /// Says whether it was accurate enough for every state.
  bool newton_step(const Residuals& residuals, std::span<double> bound);

  Operator& op_;
  Context& context_;
  double surplus_;
  Buffer<double> proven_;
};

}  // namespace bellmanite::detail

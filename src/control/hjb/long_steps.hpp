#pragma once

// Following the flow over many cells. One interpolation then stands for many, so a kink or a cusp
// of V is smeared far less than by jumps between neighbours.

#include <array>
#include <vector>

#include "control/hjb/stage.hpp"

namespace bellmanite::detail::hjb {

/// A control held along the flow, as a jump of the chain with the same cost and discount.
struct LongStep {
  /// 0 if there is no such step.
  double rate = 0;
  /// For each unit of the chain's time.
  double payoff = 0;
  std::array<double, kMaxDimensions> end{};
};

/// One for each point of the grid and control in `pairs`, whose drift is in `first`. It crosses
/// about the square root of an axis's cells, and stops before a wall or an obstacle, or at the
/// first ended point whose own cell it enters. So it cannot miss a target of a single point.
std::vector<LongStep> find_long_steps(const Stage& stage, const Queries& pairs,
                                      const Dynamics& first, Team& team);

}  // namespace bellmanite::detail::hjb

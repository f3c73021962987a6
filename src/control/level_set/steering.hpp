#pragma once

// The optimal inputs of a result.

#include <span>
#include <vector>

#include "bellmanite/control/reachable_set.hpp"

namespace bellmanite::level_set {

/// A batch of states with its periodic coordinates on the grid, where the user's functions hold.
std::vector<double> wrapped(const control::Grid& grid, std::span<const double> states);

/// The optimal control, unless the batch has one, and then the disturbance's best reply to it.
void steer(const control::ReachableSet& set, control::ReachBatch batch, double duration,
           std::span<double> inputs);

}  // namespace bellmanite::level_set

#pragma once

#include <span>
#include <vector>

#include "backends/cpu/linear/flow_matrix.hpp"

namespace bellmanite::detail {

/// Groups of about four strongly linked states, and the chain between them.
struct Aggregation {
  /// The group of each state, or coarse.size() for one that leaks too fast to need any.
  Buffer<StateIndex> group;
  FlowMatrix coarse;
};

/// By matching states in pairs, twice (Notay, 2010).
Aggregation aggregate(const FlowMatrix& matrix);

/// For states that are the points of a grid, and perhaps one more that has ended: blocks of points
/// along the axes that carry much flow. `shape` becomes that of the blocks. `points` has the point
/// of each state, or is empty if they are the same.
Aggregation aggregate_on_grid(const FlowMatrix& matrix, std::span<const StateIndex> points,
                              std::vector<StateIndex>& shape);

}  // namespace bellmanite::detail

#pragma once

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

}  // namespace bellmanite::detail

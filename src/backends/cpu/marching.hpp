#pragma once

#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

struct March {
  /// Best first, which is the direction in which value flows.
  std::vector<StateIndex> order;
  /// Rough values, by state.
  Buffer<double> estimates;
};

/// Dijkstra's algorithm for an MDP. It settles the best state next, valuing each as if its
/// successors that are not yet settled were worth the same as itself. Deterministic shortest paths
/// come out exact, and slippery ones close. Terminal states keep their `values`.
March march(const Model& model, const kernels::Choices& terms, std::span<const double> values,
            Context& context);

}  // namespace bellmanite::detail

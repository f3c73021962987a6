#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// I - discount P in the form (A x)_i = leak_i x_i + sum_j flow_ij (x_i - x_j), over j other than
/// i. Nothing in it is negative, so it can be eliminated or aggregated without a subtraction, and a
/// discount however near 1 keeps its digits.
struct FlowMatrix {
  FlowMatrix(StateIndex states, std::int64_t most_links);
  /// From a policy's rows, with state order[i] as row i, or in their own order if that is empty.
  static FlowMatrix of_policy(const Transitions& rows, double discount,
                              std::span<const StateIndex> order);

  [[nodiscard]] StateIndex size() const { return static_cast<StateIndex>(leak.size()); }

  Buffer<std::int64_t> starts;
  Buffer<StateIndex> to;
  Buffer<double> flow;
  Buffer<double> leak;
};

}  // namespace bellmanite::detail

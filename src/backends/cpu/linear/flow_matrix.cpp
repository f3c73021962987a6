#include "backends/cpu/linear/flow_matrix.hpp"

namespace bellmanite::detail {

FlowMatrix FlowMatrix::of_policy(const Transitions& rows, double discount,
                                 std::span<const StateIndex> order) {
  const auto size = static_cast<StateIndex>(order.size());
  Buffer<StateIndex> position(size);
  for (StateIndex i = 0; i < size; ++i) position[order[i]] = i;
  FlowMatrix matrix{Buffer<std::int64_t>(size + std::int64_t{1}),
                    Buffer<StateIndex>(rows.num_entries), Buffer<double>(rows.num_entries),
                    Buffer<double>(size)};
  std::int64_t count = 0;
  for (StateIndex i = 0; i < size; ++i) {
    matrix.starts[i] = count;
    matrix.leak[i] = rows.row(order[i]).length == 0 ? 1 : 1 - discount;
    rows.for_each(order[i], [&](StateIndex next, double probability) {
      matrix.to[count] = position[next];
      matrix.flow[count] = discount * probability;
      count += static_cast<std::int64_t>(next != order[i]);
    });
  }
  matrix.starts[size] = count;
  return matrix;
}

}  // namespace bellmanite::detail

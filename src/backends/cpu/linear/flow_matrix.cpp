#include "backends/cpu/linear/flow_matrix.hpp"

namespace bellmanite::detail {

FlowMatrix::FlowMatrix(StateIndex states, std::int64_t most_links)
    : starts(states + std::int64_t{1}), to(most_links), flow(most_links), leak(states) {}

FlowMatrix FlowMatrix::of_policy(const Transitions& rows, double discount,
                                 std::span<const StateIndex> order) {
  Buffer<StateIndex> position(std::ssize(order));
  for (StateIndex i = 0; i < position.size(); ++i) position[order[i]] = i;
  FlowMatrix matrix(rows.num_states, rows.num_entries);
  std::int64_t count = 0;
  for (StateIndex i = 0; i < rows.num_states; ++i) {
    const StateIndex state = order.empty() ? i : order[i];
    matrix.starts[i] = count;
    matrix.leak[i] = rows.row(state).length == 0 ? 1 : 1 - discount;
    rows.for_each(state, [&](StateIndex next, double probability) {
      matrix.to[count] = order.empty() ? next : position[next];
      matrix.flow[count] = discount * probability;
      count += static_cast<std::int64_t>(next != state);
    });
  }
  matrix.starts[rows.num_states] = count;
  return matrix;
}

}  // namespace bellmanite::detail

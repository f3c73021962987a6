#include "backends/cpu/linear/fill_order.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <future>
#include <thread>

namespace bellmanite::detail {

std::vector<StateIndex> fill_order(const Transitions& rows, Monitor& monitor) {
  using Pattern = Eigen::SparseMatrix<float, Eigen::ColMajor, std::int64_t>;
  std::vector<Eigen::Triplet<float, StateIndex>> entries;
  entries.reserve(rows.num_entries + rows.num_states);
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    entries.emplace_back(state, state, 1);
    rows.for_each(state, [&](StateIndex next, double) { entries.emplace_back(next, state, 1); });
  }
  std::packaged_task ordering([entries = std::move(entries), size = rows.num_states] {
    Pattern pattern(size, size);
    pattern.setFromTriplets(entries.begin(), entries.end());
    Eigen::AMDOrdering<std::int64_t>::PermutationType order;
    Eigen::AMDOrdering<std::int64_t>()(pattern, order);
    return std::vector<StateIndex>(order.indices().begin(), order.indices().end());
  });
  auto order = ordering.get_future();
  constexpr std::int64_t kQuickEntries = 100'000;
  if (rows.num_entries <= kQuickEntries) {
    ordering();
    return order.get();
  }
  // The ordering cannot be interrupted, so it runs where a cancelled solve can leave it to finish.
  std::thread(std::move(ordering)).detach();
  while (order.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (monitor.out_of_time()) return {};
  }
  return order.get();
}

}  // namespace bellmanite::detail

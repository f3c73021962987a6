#include "backends/cpu/linear/fill_order.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <future>
#include <thread>

#include "backends/cpu/linear/orders.hpp"

namespace bellmanite::detail {

std::vector<StateIndex> fill_order(const Transitions& rows, Monitor& monitor) {
  using Pattern = Eigen::SparseMatrix<float, Eigen::ColMajor, std::int64_t>;
  constexpr StateIndex kUpstream = -1;
  std::vector<StateIndex> upstream = upstream_states(rows);
  if (std::ssize(upstream) == rows.num_states) return upstream;
  std::vector<StateIndex> position(rows.num_states);
  for (const StateIndex state : upstream) position[state] = kUpstream;
  std::vector<StateIndex> rest;
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    if (position[state] == kUpstream) continue;
    position[state] = static_cast<StateIndex>(rest.size());
    rest.push_back(state);
  }
  std::vector<Eigen::Triplet<float, StateIndex>> entries;
  for (const StateIndex state : rest) {
    entries.emplace_back(position[state], position[state], 1);
    rows.for_each(state, [&](StateIndex next, double) {
      if (position[next] != kUpstream) entries.emplace_back(position[next], position[state], 1);
    });
  }
  std::packaged_task ordering(
      [entries = std::move(entries), rest = std::move(rest), all = std::move(upstream)]() mutable {
        Pattern pattern(std::ssize(rest), std::ssize(rest));
        pattern.setFromTriplets(entries.begin(), entries.end());
        Eigen::AMDOrdering<std::int64_t>::PermutationType order;
        Eigen::AMDOrdering<std::int64_t>()(pattern, order);
        for (const std::int64_t index : order.indices()) all.push_back(rest[index]);
        return std::move(all);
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

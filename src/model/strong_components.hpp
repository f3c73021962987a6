#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// Calls found(states) for each strongly connected component, after those that it can reach. Only
/// the pairs that `allowed(state, pair)` admits are edges. Within a component too, a state comes
/// after its successors, but for the moves that close a cycle.
///
/// Pearce's form of Tarjan's algorithm (2016), on a stack of its own, so any depth will do.
template <typename Allowed, typename Found>
void for_each_strong_component(const Model& model, Monitor& monitor, const Allowed& allowed,
                               const Found& found) {
  struct Frame {
    PairIndex pair;
    StateIndex state;
    std::int32_t entry;
    std::uint32_t own_rank;
  };
  constexpr std::uint32_t kDone = UINT32_MAX;
  const auto last_state = static_cast<std::uint32_t>(model.num_states() - 1);
  Buffer<std::uint32_t> rank(model.num_states(), 0);
  std::uint32_t entered = 0;
  std::vector<Frame> path;
  std::vector<StateIndex> finished;
  const auto enter = [&](StateIndex state) {
    path.push_back({model.first_pair[state], state, 0, rank[state] = ++entered});
    monitor.count_work(model.work(state));
  };
  // Returns whether it has gone down to a new state.
  const auto advance = [&](Frame& frame) {
    std::uint32_t& lowest = rank[frame.state];
    for (; frame.pair < model.first_pair[frame.state + 1]; ++frame.pair, frame.entry = 0) {
      if (!allowed(frame.state, frame.pair)) continue;
      const kernels::Row row = model.transitions.row(frame.pair);
      for (; frame.entry < row.length; ++frame.entry) {
        const auto next = std::min<std::uint32_t>(row.base + row.next[frame.entry], last_state);
        if (rank[next] == 0) {
          enter(static_cast<StateIndex>(next));
          return true;
        }
        lowest = std::min(lowest, rank[next]);
      }
    }
    return false;
  };
  // Explorers number states as they find them, so from the end most successors are already done.
  for (StateIndex root = model.num_states() - 1; root >= 0; --root) {
    if (rank[root] == 0) enter(root);
    while (!path.empty()) {
      if (advance(path.back())) continue;
      const Frame frame = path.back();
      path.pop_back();
      finished.push_back(frame.state);
      if (rank[frame.state] != frame.own_rank) continue;
      std::size_t first = finished.size();
      for (; first > 0 && rank[finished[first - 1]] >= frame.own_rank; --first) {
        rank[finished[first - 1]] = kDone;
      }
      found(std::span<const StateIndex>(finished).subspan(first));
      finished.resize(first);
    }
  }
}

}  // namespace bellmanite::detail

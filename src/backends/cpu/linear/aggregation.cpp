#include "backends/cpu/linear/aggregation.hpp"

#include <numeric>
#include <vector>

namespace bellmanite::detail {
namespace {

constexpr StateIndex kUnmatched = -2;
constexpr StateIndex kLeftOut = -1;

/// Returns the number of groups.
StateIndex match(const FlowMatrix& matrix, bool leave_out_leaky, Buffer<StateIndex>& group) {
  // A link is strong, or a leak fast, at this share of a state's strongest link or of them all.
  constexpr double kStrong = 0.25;
  constexpr std::uint8_t kLargestGroup = 3;
  std::vector<std::uint8_t> sizes;
  sizes.reserve(matrix.size());
  for (StateIndex state = 0; state < matrix.size(); ++state) {
    if (group[state] != kUnmatched) continue;
    double total = 0;
    std::pair<double, StateIndex> strongest{0, state};
    std::pair<double, StateIndex> strongest_free{0, state};
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      const double flow = matrix.flow[i];
      total += flow;
      if (flow > strongest.first) strongest = {flow, matrix.to[i]};
      if (flow > strongest_free.first && group[matrix.to[i]] == kUnmatched) {
        strongest_free = {flow, matrix.to[i]};
      }
    }
    const StateIndex next_door = group[strongest.second];
    if (leave_out_leaky && matrix.leak[state] >= kStrong * total) {
      group[state] = kLeftOut;
    } else if (strongest_free.first > kStrong * strongest.first) {
      group[state] = group[strongest_free.second] = static_cast<StateIndex>(sizes.size());
      sizes.push_back(2);
    } else if (next_door >= 0 && sizes[next_door] < kLargestGroup) {
      group[state] = next_door;
      ++sizes[next_door];
    } else {
      group[state] = static_cast<StateIndex>(sizes.size());
      sizes.push_back(1);
    }
  }
  return static_cast<StateIndex>(sizes.size());
}

/// Adds up the flows between groups. Flow to a state that is left out becomes a leak.
FlowMatrix merge(const FlowMatrix& matrix, const Buffer<StateIndex>& group, StateIndex groups) {
  Buffer<StateIndex> ends(groups + std::int64_t{1}, 0);
  for (const StateIndex own : group) {
    if (own != kLeftOut) ++ends[own + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<StateIndex> members(matrix.size());
  for (StateIndex state = 0; state < matrix.size(); ++state) {
    if (group[state] != kLeftOut) members[ends[group[state]]++] = state;
  }

  FlowMatrix merged(groups, matrix.starts[matrix.size()]);
  Buffer<std::int64_t> entry_of(groups, -1);
  std::int64_t count = 0;
  StateIndex member = 0;
  for (StateIndex own = 0; own < groups; ++own) {
    const std::int64_t start = merged.starts[own] = count;
    double leak = 0;
    for (; member < ends[own]; ++member) {
      const StateIndex state = members[member];
      leak += matrix.leak[state];
      for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
        const StateIndex other = group[matrix.to[i]];
        if (other == own) continue;
        if (other == kLeftOut) {
          leak += matrix.flow[i];
        } else if (entry_of[other] >= start) {
          merged.flow[entry_of[other]] += matrix.flow[i];
        } else {
          entry_of[other] = count;
          merged.to[count] = other;
          merged.flow[count++] = matrix.flow[i];
        }
      }
    }
    merged.leak[own] = leak;
  }
  merged.starts[groups] = count;
  return merged;
}

}  // namespace

Aggregation aggregate(const FlowMatrix& matrix) {
  Buffer<StateIndex> group(matrix.size(), kUnmatched);
  const FlowMatrix pairs = merge(matrix, group, match(matrix, true, group));
  Buffer<StateIndex> group_of_pair(pairs.size(), kUnmatched);
  FlowMatrix coarse = merge(pairs, group_of_pair, match(pairs, false, group_of_pair));
  for (StateIndex& own : group) own = own == kLeftOut ? coarse.size() : group_of_pair[own];
  return {std::move(group), std::move(coarse)};
}

}  // namespace bellmanite::detail

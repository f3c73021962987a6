#include "backends/cpu/linear/aggregation.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "strategy.hpp"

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

/// Tells along which axis of a grid a link joins two neighbours.
class AxisFinder {
 public:
  explicit AxisFinder(std::span<const StateIndex> shape) {
    StateIndex stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      if (shape[axis] > 1) steps_.push_back({axis, stride, stride * (shape[axis] - 1)});
    }
    none_ = shape.size();
  }

  /// The number of axes if there is none.
  std::size_t operator()(StateIndex from, StateIndex to) const {
    const StateIndex distance = std::abs(to - from);
    std::size_t found = none_;
    for (const Step& step : steps_) {
      found = distance == step.stride || distance == step.around ? step.axis : found;
    }
    return found;
  }

 private:
  struct Step {
    std::size_t axis;
    StateIndex stride;
    StateIndex around;
  };
  std::vector<Step> steps_;
  std::size_t none_;
};

/// How many points of each axis go into a block, and then 1 for links along no axis.
std::vector<StateIndex> block_widths(const FlowMatrix& matrix, std::span<const StateIndex> points,
                                     std::span<const StateIndex> shape) {
  constexpr StateIndex kSampleEvery = 7;
  const AxisFinder axis_of(shape);
  const auto point_of = [&](StateIndex state) {
    return state < std::ssize(points) ? points[state] : state;
  };
  std::vector<double> flows(shape.size() + 1);
  for (StateIndex state = 0; state < matrix.size(); state += kSampleEvery) {
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      flows[axis_of(point_of(state), point_of(matrix.to[i]))] += matrix.flow[i];
    }
  }
  flows.pop_back();
  const double least = strategy::kBusyAxis * std::ranges::max(flows);
  std::vector<StateIndex> widths(shape.size() + 1, 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && flows[axis] >= least) widths[axis] = 2;
  }
  if (std::ranges::count(widths, 2) == 1) *std::ranges::find(widths, 2) = 4;
  return widths;
}

/// Flow both ways between neighbours is diffusion. Added up over blocks that are `width` points
/// apart, it comes out that many times too strong, and would leave the correction too small.
void thin_diffusion(FlowMatrix& coarse, std::span<const StateIndex> shape,
                    std::span<const StateIndex> widths) {
  const AxisFinder axis_of(shape);
  for (StateIndex state = 0; state < coarse.size(); ++state) {
    for (std::int64_t i = coarse.starts[state]; i < coarse.starts[state + 1]; ++i) {
      const StateIndex other = coarse.to[i];
      if (other < state) continue;
      for (std::int64_t back = coarse.starts[other]; back < coarse.starts[other + 1]; ++back) {
        if (coarse.to[back] != state) continue;
        const double excess =
            std::min(coarse.flow[i], coarse.flow[back]) * (1 - 1.0 / widths[axis_of(state, other)]);
        coarse.flow[i] -= excess;
        coarse.flow[back] -= excess;
      }
    }
  }
}

}  // namespace

Aggregation aggregate_on_grid(const FlowMatrix& matrix, std::span<const StateIndex> points,
                              std::vector<StateIndex>& shape) {
  const std::vector<StateIndex> widths = block_widths(matrix, points, shape);
  Buffer<StateIndex> block_of(std::reduce(shape.begin(), shape.end(), 1, std::multiplies()));
  block_of[0] = 0;
  StateIndex filled = 1;
  StateIndex blocks = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    for (StateIndex position = 1; position < shape[axis]; ++position) {
      const StateIndex offset = position / widths[axis] * blocks;
      for (StateIndex i = 0; i < filled; ++i)
        block_of[position * filled + i] = block_of[i] + offset;
    }
    filled *= shape[axis];
    shape[axis] = (shape[axis] + widths[axis] - 1) / widths[axis];
    blocks *= shape[axis];
  }
  // A state that ends at once needs no correction.
  const auto on_grid = points.empty() ? filled : static_cast<StateIndex>(points.size());
  Buffer<StateIndex> group(matrix.size(), kLeftOut);
  for (StateIndex state = 0; state < on_grid; ++state) {
    double staying = 0;
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      staying += matrix.to[i] < on_grid ? matrix.flow[i] : 0;
    }
    if (staying > 0) group[state] = block_of[points.empty() ? state : points[state]];
  }
  FlowMatrix coarse = merge(matrix, group, blocks);
  for (StateIndex block = 0; block < blocks; ++block) {
    if (coarse.starts[block] == coarse.starts[block + 1] && coarse.leak[block] == 0)
      coarse.leak[block] = 1;
  }
  thin_diffusion(coarse, shape, widths);
  for (StateIndex& own : group) own = own == kLeftOut ? blocks : own;
  return {std::move(group), std::move(coarse)};
}

Aggregation aggregate(const FlowMatrix& matrix) {
  Buffer<StateIndex> group(matrix.size(), kUnmatched);
  const FlowMatrix pairs = merge(matrix, group, match(matrix, true, group));
  Buffer<StateIndex> group_of_pair(pairs.size(), kUnmatched);
  FlowMatrix coarse = merge(pairs, group_of_pair, match(pairs, false, group_of_pair));
  for (StateIndex& own : group) own = own == kLeftOut ? coarse.size() : group_of_pair[own];
  return {std::move(group), std::move(coarse)};
}

}  // namespace bellmanite::detail

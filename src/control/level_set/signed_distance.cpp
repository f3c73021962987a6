// Fast marching: points are settled in the order of their distance from the zero level.

#include <algorithm>
#include <array>
#include <cmath>
#include <queue>
#include <utility>

#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "base/refuse.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "control/level_set/neighbours.hpp"

namespace bellmanite::control {
namespace {

/// For a point beside the zero level, its distance to the plane through the level's crossings of
/// the axes. For any other, infinity.
double distance_to_crossings(const Grid& grid, std::span<const double> values, std::int64_t point) {
  const double own = values[point];
  if (own == 0) return 0;
  double inverse_squares = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    double inverse = 0;
    for (const std::int64_t other : level_set::neighbours(grid, point, axis)) {
      if ((values[other] < 0) == (own < 0) || values[other] == 0) continue;
      inverse = std::max(inverse, (1 - values[other] / own) / grid.spacing(axis));
    }
    inverse_squares += inverse * inverse;
  }
  return 1 / std::sqrt(inverse_squares);
}

/// The upwind solution of |grad d| = 1 at a point, from its settled neighbours.
double distance_from_settled(const Grid& grid, const std::vector<double>& settled,
                             std::int64_t point) {
  // The nearest neighbour along each axis, with the axis's spacing, nearest first.
  std::array<std::pair<double, double>, kMaxDimensions> nearest;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const auto [before, after] = level_set::neighbours(grid, point, axis);
    nearest[axis] = {std::min(settled[before], settled[after]), grid.spacing(axis)};
    for (int k = axis; k > 0 && nearest[k] < nearest[k - 1]; --k) nearest[k].swap(nearest[k - 1]);
  }
  double distance = HUGE_VAL;
  double a = 0;
  double b = 0;
  double c = -1;
  for (int k = 0; k < grid.dimensions() && nearest[k].first < distance; ++k) {
    const double offset = nearest[k].first - nearest[0].first;
    const double weight = 1 / (nearest[k].second * nearest[k].second);
    a += weight;
    b += weight * offset;
    c += weight * offset * offset;
    distance = nearest[0].first + (b + std::sqrt(std::max(0.0, b * b - a * c))) / a;
  }
  return distance;
}

}  // namespace

std::vector<double> signed_distance(const Grid& grid, std::span<const double> values,
                                    const std::function<void(const Progress&)>& progress) {
  if (std::ssize(values) != grid.size()) {
    detail::refuse("there are {} values for a grid of {} points", values.size(), grid.size());
  }
  detail::require_memory(32.0 * grid.size(), "a signed distance on this grid");
  SolveOptions watched;
  watched.progress = progress;
  detail::Monitor monitor(watched);
  constexpr std::int64_t kWorkOfPoint = 16;

  std::vector<double> settled(grid.size());
  for (std::int64_t point = 0; point < grid.size(); ++point) {
    if (!std::isfinite(values[point])) {
      detail::refuse("the value is {} at state {}", values[point],
                     grid.describe(grid.states(point, point + 1)));
    }
    settled[point] = distance_to_crossings(grid, values, point);
    monitor.count_work(kWorkOfPoint);
  }
  using Entry = std::pair<double, std::int64_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> front;
  const auto offer_neighbours = [&](std::int64_t point) {
    for (int axis = 0; axis < grid.dimensions(); ++axis) {
      for (const std::int64_t other : level_set::neighbours(grid, point, axis)) {
        if (std::isinf(settled[other])) {
          front.emplace(distance_from_settled(grid, settled, other), other);
        }
      }
    }
    monitor.count_work(kWorkOfPoint);
  };
  for (std::int64_t point = 0; point < grid.size(); ++point) {
    if (std::isfinite(settled[point])) offer_neighbours(point);
  }
  while (!front.empty()) {
    const auto [distance, point] = front.top();
    front.pop();
    if (std::isfinite(settled[point]) || !std::isfinite(distance)) continue;
    settled[point] = distance;
    offer_neighbours(point);
  }
  if (std::isinf(settled[0]))
    detail::refuse("the values never reach 0, so the set has no boundary");
  for (std::int64_t point = 0; point < grid.size(); ++point) {
    settled[point] = std::copysign(settled[point], values[point]);
  }
  return settled;
}

}  // namespace bellmanite::control

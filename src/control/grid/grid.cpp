#include "bellmanite/control/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite::control {

using detail::refuse;

Grid::Grid(std::vector<Axis> axes) : axes_(std::move(axes)) {
  if (axes_.empty() || axes_.size() > kMaxDimensions) {
    refuse("a grid has 1 to {} axes, not {}", kMaxDimensions, axes_.size());
  }
  for (int d = dimensions() - 1; d >= 0; --d) {
    Axis& axis = axes_[d];
    if (axis.name.empty()) axis.name = "x" + std::to_string(d);
    if (!(axis.low < axis.high) || !std::isfinite(axis.high - axis.low)) {
      refuse("axis {}: the ends must be finite and rise, not {} and {}", axis.name, axis.low,
             axis.high);
    }
    if (axis.points < 2) refuse("axis {}: needs at least 2 points, not {}", axis.name, axis.points);
    if (axis.points > std::numeric_limits<std::int32_t>::max() / size_) {
      refuse("a grid must have fewer than 2^31 points");
    }
    strides_[d] = size_;
    size_ *= axis.points;
    spacings_[d] = (axis.high - axis.low) / (axis.points - (axis.periodic ? 0 : 1));
    const double largest = std::max(std::abs(axis.low), std::abs(axis.high));
    if (!std::isnormal(spacings_[d]) || largest + spacings_[d] / 4 == largest) {
      refuse("axis {}: {} points between {} and {} are too close for double precision", axis.name,
             axis.points, axis.low, axis.high);
    }
  }
}

double Grid::coordinate(int axis, std::int64_t position) const {
  // Unlike low + position * spacing, this hits both ends, and 0 in the middle of an even range.
  const Axis& along = axes_[axis];
  const double share = static_cast<double>(position) / (along.points - (along.periodic ? 0 : 1));
  return along.low * (1 - share) + along.high * share;
}

std::vector<double> Grid::states(std::int64_t begin, std::int64_t end) const {
  if (begin < 0 || end < begin || end > size_) {
    refuse("the grid has {} points, and none from {} to {}", size_, begin, end);
  }
  detail::require_memory(8.0 * dimensions() * (end - begin), "the states of the grid");
  std::vector<double> batch(dimensions() * (end - begin));
  auto out = batch.begin();
  for (int d = 0; d < dimensions(); ++d) {
    std::int64_t position = begin / strides_[d] % axes_[d].points;
    std::int64_t run = strides_[d] - begin % strides_[d];
    for (std::int64_t point = begin; point < end; point += std::exchange(run, strides_[d])) {
      out = std::fill_n(out, std::min(run, end - point), coordinate(d, position));
      if (++position == axes_[d].points) position = 0;
    }
  }
  return batch;
}

double Grid::confine(int axis, double x) const {
  const Axis& along = axes_[axis];
  if (x >= along.low && x < along.high) return x;
  if (!along.periodic) return std::clamp(x, along.low, along.high);
  const double period = along.high - along.low;
  const double rest = std::fmod(x - along.low, period);
  const double wrapped = along.low + (rest < 0 ? rest + period : rest);
  return wrapped < along.high ? wrapped : along.low;
}

bool Grid::contains(std::span<const double> state) const {
  if (state.size() != axes_.size()) {
    refuse("a state has {} components on this grid, not {}", axes_.size(), state.size());
  }
  return std::ranges::equal(axes_, state, [](const Axis& axis, double x) {
    return axis.periodic || (x >= axis.low && x <= axis.high);
  });
}

Corners Grid::corners(std::span<const double> state) const {
  // A state that is a point but for rounding must not touch a neighbour, which may be infinite.
  constexpr double kOnPoint = 1e-10;
  if (state.size() != axes_.size()) {
    refuse("a state has {} components on this grid, not {}", axes_.size(), state.size());
  }
  Corners cell;
  cell.count = 1;
  cell.points[0] = 0;
  cell.weights[0] = 1;
  for (int d = 0; d < dimensions(); ++d) {
    if (!std::isfinite(state[d])) refuse("the state {} is not finite", describe(state));
    const std::int64_t points = axes_[d].points;
    const double place = (confine(d, state[d]) - axes_[d].low) / spacings_[d];
    auto below = static_cast<std::int64_t>(place + kOnPoint);
    const double share = place - below;
    if (below >= points) below = axes_[d].periodic ? 0 : points - 1;
    const bool is_last = below == points - 1;
    if (share > kOnPoint && (!is_last || axes_[d].periodic)) {
      const std::int64_t above = is_last ? 0 : below + 1;
      for (int c = 0; c < cell.count; ++c) {
        cell.points[cell.count + c] = cell.points[c] + above * strides_[d];
        cell.weights[cell.count + c] = cell.weights[c] * share;
        cell.points[c] += below * strides_[d];
        cell.weights[c] *= 1 - share;
      }
      cell.count *= 2;
    } else {
      for (int c = 0; c < cell.count; ++c) cell.points[c] += below * strides_[d];
    }
  }
  return cell;
}

void Grid::require_function(std::span<const double> values) const {
  if (std::ssize(values) != size_) {
    refuse("there are {} values for a grid of {} points", values.size(), size_);
  }
}

double Grid::interpolate(std::span<const double> values, std::span<const double> state) const {
  require_function(values);
  const Corners cell = corners(state);
  double sum = 0;
  for (int c = 0; c < cell.count; ++c) sum += cell.weights[c] * values[cell.points[c]];
  return sum;
}

void Grid::gradient(std::span<const double> values, std::span<const double> state,
                    std::span<double> out) const {
  require_function(values);
  const Corners cell = corners(state);
  if (out.size() != axes_.size()) refuse("a gradient has {} components", axes_.size());
  std::ranges::fill(out, 0);
  double weight = 0;
  for (int c = 0; c < cell.count; ++c) {
    const std::int64_t point = cell.points[c];
    if (std::isinf(values[point])) continue;
    weight += cell.weights[c];
    for (int d = 0; d < dimensions(); ++d) {
      const std::int64_t points = axes_[d].points;
      const std::int64_t position = point / strides_[d] % points;
      int steps = 0;
      const auto beside = [&](std::int64_t next) {
        if (axes_[d].periodic) next = (next + points) % points;
        if (next < 0 || next == points) return values[point];
        const double value = values[point + (next - position) * strides_[d]];
        if (std::isinf(value)) return values[point];
        ++steps;
        return value;
      };
      const double rise = beside(position + 1) - beside(position - 1);
      if (steps > 0) out[d] += cell.weights[c] * rise / (steps * spacings_[d]);
    }
  }
  if (weight == 0) return;
  for (double& slope : out) slope /= weight;
}

std::string Grid::describe(std::span<const double> state) const {
  std::string text = "(";
  for (std::size_t d = 0; d < std::min(state.size(), axes_.size()); ++d) {
    text += fmt::format("{}{}={:.6g}", d == 0 ? "" : ", ", axes_[d].name, state[d]);
  }
  return text + ")";
}

}  // namespace bellmanite::control

#pragma once

#include <array>
#include <cstdint>

#include "bellmanite/control/grid.hpp"

namespace bellmanite::level_set {

/// The points before and after one along an axis. Past an end of the box it is the point itself.
inline std::array<std::int64_t, 2> neighbours(const control::Grid& grid, std::int64_t point,
                                              int axis) {
  const control::Axis& along = grid.axes()[axis];
  const std::int64_t stride = grid.stride(axis);
  const std::int64_t position = point / stride % along.points;
  const std::int64_t around = along.periodic ? (along.points - 1) * stride : 0;
  return {position > 0 ? point - stride : point + around,
          position + 1 < along.points ? point + stride : point - around};
}

}  // namespace bellmanite::level_set

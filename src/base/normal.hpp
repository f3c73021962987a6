#pragma once

#include <cmath>
#include <numbers>

#include "base/random.hpp"

namespace bellmanite::detail {

/// A standard normal number, by the Box-Muller transform.
inline double draw_normal(RandomStream& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

}  // namespace bellmanite::detail

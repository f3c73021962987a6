#pragma once

// Short sums are taken in long doubles, so that their proven error is below a double's last place.

#include <cmath>
#include <limits>

#include "base/rounding.hpp"

namespace bellmanite::games {

inline constexpr long double kLongRoundoff = std::numeric_limits<long double>::epsilon() / 2;
/// More than a sum of products can lose to underflow.
inline constexpr long double kLongUnderflow = std::numeric_limits<long double>::min();

inline double rounded_down(long double number) {
  const auto nearest = static_cast<double>(number);
  return nearest > number ? std::nextafter(nearest, -detail::kInfinity) : nearest;
}

inline double rounded_up(long double number) { return 0 - rounded_down(-number); }

}  // namespace bellmanite::games

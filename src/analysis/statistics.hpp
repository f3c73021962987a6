#pragma once

#include <cstdint>
#include <span>

#include "base/rounding.hpp"

namespace bellmanite::detail {

struct Estimate {
  double mean = 0;
  double standard_error = 0;
};

/// One sample has an infinite error. One infinite sample settles the mean, with none.
Estimate estimate(std::span<const double> samples);

Interval student_interval(const Estimate& found, std::int64_t count, double confidence);
/// For a share of successes. It keeps its width when there are none, or nothing else.
Interval wilson_interval(double share, std::int64_t count, double confidence);

}  // namespace bellmanite::detail

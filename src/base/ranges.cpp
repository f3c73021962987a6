#include "base/ranges.hpp"

#include <cmath>
#include <utility>

#include "base/refuse.hpp"

namespace bellmanite::detail {

void check_between(const char* name, double value, double low, double high) {
  if (value >= low && value <= high && std::isfinite(value)) return;
  if (std::isinf(high)) refuse("{} must be finite and at least {}, not {}", name, low, value);
  refuse("{} must be from {} to {}, not {}", name, low, high, value);
}

void check_limits(const SolveOptions& options) {
  for (const auto& [name, value] :
       {std::pair("rtol", options.rtol), std::pair("atol", options.atol)}) {
    if (value && !(*value >= 0 && std::isfinite(*value))) {
      refuse("{} is {}; it must be a finite number, 0 or more", name, *value);
    }
  }
  if (options.max_iterations && *options.max_iterations < 0) {
    refuse("max_iterations is {}; it must be 0 or more", *options.max_iterations);
  }
  if (options.time_limit && !(*options.time_limit >= 0)) {
    refuse("time_limit is {}; it must be 0 or more seconds", *options.time_limit);
  }
}

}  // namespace bellmanite::detail

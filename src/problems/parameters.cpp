#include "problems/parameters.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bellmanite/errors.hpp"

namespace bellmanite::problems {

void check_finite(std::string_view name, double value) {
  if (!std::isfinite(value)) {
    throw InputError(fmt::format("{} must be finite, not {}", name, value));
  }
}

void check_probability(std::string_view name, double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    throw InputError(fmt::format("{} must be between 0 and 1, not {}", name, value));
  }
}

void check_non_negative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    throw InputError(fmt::format("{} must be finite and at least 0, not {}", name, value));
  }
}

std::int32_t checked_count(std::string_view name, std::int64_t value, std::int32_t least,
                           std::int32_t most) {
  if (value < least || value > most) {
    throw InputError(fmt::format("{} must be between {} and {}, not {}", name, least, most, value));
  }
  return static_cast<std::int32_t>(value);
}

}  // namespace bellmanite::problems

#include "problems/parameters.hpp"

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "model/model.hpp"

namespace bellmanite::problems {

void check_finite(std::string_view name, double value) {
  if (!std::isfinite(value)) {
    detail::refuse("{} must be finite, not {}", name, value);
  }
}

void check_probability(std::string_view name, double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    detail::refuse("{} must be between 0 and 1, not {}", name, value);
  }
}

void check_non_negative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    detail::refuse("{} must be finite and at least 0, not {}", name, value);
  }
}

void check_positive(std::string_view name, double value) {
  if (!std::isfinite(value) || value <= 0) {
    detail::refuse("{} must be finite and above 0, not {}", name, value);
  }
}

std::int32_t checked_count(std::string_view name, std::int64_t value, std::int32_t least,
                           std::int32_t most) {
  if (value < least || value > most) {
    detail::refuse("{} must be between {} and {}, not {}", name, least, most, value);
  }
  return static_cast<std::int32_t>(value);
}

void check_distribution(std::string_view name, std::span<const double> chances) {
  for (const double chance : chances) check_probability(name, chance);
  const double sum = std::accumulate(chances.begin(), chances.end(), 0.0);
  if (std::abs(sum - 1) > detail::kSumTolerance)
    detail::refuse("{} must sum to 1, not {}", name, sum);
}

void check_size(std::string_view name, std::size_t size, std::size_t expected) {
  if (size != expected) detail::refuse("{} has {} entries, and needs {}", name, size, expected);
}

}  // namespace bellmanite::problems

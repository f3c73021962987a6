#pragma once

// Checks of a problem's parameters. Each throws an InputError that names the parameter.

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

namespace bellmanite::problems {

void check_finite(std::string_view name, double value);
void check_probability(std::string_view name, double value);
void check_non_negative(std::string_view name, double value);
void check_positive(std::string_view name, double value);
/// Returns the count in the width of a state's or an action's index.
std::int32_t checked_count(std::string_view name, std::int64_t value, std::int32_t least,
                           std::int32_t most = std::numeric_limits<std::int32_t>::max() - 1);
/// Chances that sum to within 1e-5 of 1.
void check_distribution(std::string_view name, std::span<const double> chances);
void check_size(std::string_view name, std::size_t size, std::size_t expected);

template <typename Number, typename Check>
void check_each(std::string_view name, const std::vector<Number>& values, std::size_t expected,
                const Check& check) {
  check_size(name, values.size(), expected);
  for (const Number value : values) check(name, value);
}

}  // namespace bellmanite::problems

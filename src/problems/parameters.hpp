#pragma once

// Checks of a problem's parameters. Each throws an InputError that names the parameter.

#include <cstdint>
#include <limits>
#include <string_view>

namespace bellmanite::problems {

void check_finite(std::string_view name, double value);
void check_probability(std::string_view name, double value);
void check_non_negative(std::string_view name, double value);
void check_positive(std::string_view name, double value);
/// Returns the count in the width of a state's or an action's index.
std::int32_t checked_count(std::string_view name, std::int64_t value, std::int32_t least,
                           std::int32_t most = std::numeric_limits<std::int32_t>::max() - 1);

}  // namespace bellmanite::problems

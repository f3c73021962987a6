#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "bellmanite/structured_model.hpp"

namespace bellmanite {
namespace {

constexpr std::int64_t kMostValues = 100'000'000;

void check_size(double size) {
  if (size >= 1 && size <= kMostValues) return;
  detail::refuse("a variable cannot have {:.0f} values; it needs 1 to {}", std::max(size, 0.0),
                 kMostValues);
}

}  // namespace

Domain::Domain(Kind kind, std::vector<double> values) : kind_(kind), values_(std::move(values)) {
  check_size(static_cast<double>(values_.size()));
  bool consecutive = true;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!(std::abs(values_[i]) < 1e300)) detail::refuse("a variable cannot be {}", values_[i]);
    if (i > 0 && values_[i] <= values_[i - 1]) {
      detail::refuse("a variable's values must increase, but {} follows {}", values_[i],
                     values_[i - 1]);
    }
    consecutive = consecutive && values_[i] == std::round(values_[0]) + static_cast<double>(i);
  }
  if (kind == Kind::kListed && consecutive) kind_ = Kind::kIntegers;
}

Domain Domain::integers(std::int64_t first, std::int64_t last) {
  check_size(static_cast<double>(last) - static_cast<double>(first) + 1);
  std::vector<double> values(last - first + 1);
  std::iota(values.begin(), values.end(), static_cast<double>(first));
  return listed(std::move(values));
}

Domain Domain::listed(std::vector<double> values) { return {Kind::kListed, std::move(values)}; }

Domain Domain::grid(std::vector<double> points) { return {Kind::kGrid, std::move(points)}; }

std::optional<std::int32_t> Domain::find(double value) const {
  if (kind_ == Kind::kIntegers) {
    if (!(value >= values_.front() && value <= values_.back())) return std::nullopt;
    const auto position = static_cast<std::int32_t>(value - values_.front());
    return values_[position] == value ? std::optional(position) : std::nullopt;
  }
  if (size() == 1) return values_[0] == value ? std::optional(0) : std::nullopt;
  const auto above = std::lower_bound(values_.begin() + 1, values_.end() - 1, value);
  const double slack = is_grid() ? 1e-9 * (above[0] - above[-1]) : 0;
  for (const auto near : {above, above - 1}) {
    if (std::abs(*near - value) <= slack) return static_cast<std::int32_t>(near - values_.begin());
  }
  return std::nullopt;
}

void Point::refuse(Variable variable) const {
  const auto which = static_cast<std::size_t>(variable.index);
  if (which >= points_.variables.size()) detail::refuse("a rule reads a variable of no model");
  detail::refuse("a rule reads {}, which is not among its stage's reads",
                 points_.variables[which].name);
}

}  // namespace bellmanite

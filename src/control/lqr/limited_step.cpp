#include "control/lqr/limited_step.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bellmanite::quadratic {

bool LimitedStep::factor_free_part(const dense::Matrix& hessian) {
  free_part_ = hessian;
  for (std::int64_t i = 0; i < hessian.rows(); ++i) {
    for (std::int64_t j = 0; j < hessian.rows() && is_held_[i]; ++j) {
      free_part_(i, j) = free_part_(j, i) = i == j ? 1 : 0;
    }
  }
  return is_positive_definite(free_part_, 1e-12) && factors_.factor(free_part_);
}

bool LimitedStep::minimise(const dense::Matrix& hessian, const double* gradient,
                           std::span<const double> lower, std::span<const double> upper,
                           std::span<double> step) {
  const std::int64_t size = hessian.rows();
  const auto slope = [&](std::int64_t i) {
    return std::transform_reduce(step.begin(), step.end(), hessian.row(i), gradient[i]);
  };
  const auto is_pressed = [&](std::int64_t i) {
    return (step[i] == lower[i] && slope(i) >= 0) || (step[i] == upper[i] && slope(i) <= 0);
  };
  std::ranges::fill(step, 0);
  direction_.resize(size);
  is_held_.resize(size);
  for (std::int64_t i = 0; i < size; ++i) is_held_[i] = is_pressed(i);

  // Rounding could make the method cycle, and by then the step is as good as any.
  for (std::int64_t changes = 0; factor_free_part(hessian); ++changes) {
    if (changes > 10 * size) return true;
    for (std::int64_t i = 0; i < size; ++i) direction_[i] = is_held_[i] ? 0 : -slope(i);
    factors_.solve(direction_);
    const auto limit = [&](std::int64_t i) { return direction_[i] > 0 ? upper[i] : lower[i]; };
    double share = 1;
    std::int64_t blocking = -1;
    for (std::int64_t i = 0; i < size; ++i) {
      if (direction_[i] == 0 || !((limit(i) - step[i]) / direction_[i] < share)) continue;
      share = (limit(i) - step[i]) / direction_[i];
      blocking = i;
    }
    for (std::int64_t i = 0; i < size; ++i) step[i] += share * direction_[i];
    if (blocking >= 0) {
      step[blocking] = limit(blocking);
      is_held_[blocking] = true;
      continue;
    }
    std::int64_t loose = 0;
    while (loose < size && (!is_held_[loose] || is_pressed(loose))) ++loose;
    if (loose == size) return true;
    is_held_[loose] = false;
  }
  return false;
}

void LimitedStep::respond(dense::Matrix& changes) const {
  for (std::int64_t i = 0; i < changes.rows(); ++i) {
    if (is_held_[i]) std::fill_n(changes.row(i), changes.columns(), 0.0);
  }
  factors_.solve(changes);
}

}  // namespace bellmanite::quadratic

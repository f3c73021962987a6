#pragma once

// The part of solving (I - discount P) x = b that is the same wherever the vectors are.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "base/rounding.hpp"
#include "kernels/kernels.hpp"

namespace bellmanite::detail {

/// Sums and extremes over a vector, as the pass at hand has use for them.
struct VectorTotals {
  double sum = 0;
  double first_dot = 0;
  double second_dot = 0;
  double low = kInfinity;
  double high = -kInfinity;

  constexpr void operator+=(const VectorTotals& other) {
    sum += other.sum;
    first_dot += other.first_dot;
    second_dot += other.second_dot;
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

/// The span of a residual, or where a constant counts, the span of it and 0.
inline double residual_size(double low, double high, bool up_to_constant) {
  return up_to_constant ? high - low : std::max(high, 0.0) - std::min(low, 0.0);
}

/// b = (backed_up - values - centre) / scale. That is about 1, so that the squares in the dot
/// products stay in range.
struct Scaling {
  /// Nothing if there is no residual to correct.
  static std::optional<Scaling> of(const kernels::Extremes& found, bool up_to_constant) {
    const double span = residual_size(found.change_low, found.change_high, up_to_constant);
    if (!(span > 0)) return std::nullopt;
    const double scale = std::ldexp(1.0, std::max(std::ilogb(span), -1000));
    return Scaling{up_to_constant ? found.change_low / 2 + found.change_high / 2 : 0, scale,
                   span / scale};
  }

  /// The size of b to aim for, from that of the unscaled residual.
  [[nodiscard]] double goal(double residual) const {
    return std::max(residual / scale, 1e-14 * size);
  }

  double centre;
  double scale;
  /// Of b.
  double size;
};

/// Says, from the products spent so far, whether to stop. It sees the system's current size.
using Stop = std::function<bool(int products)>;

/// A step of BiCGSTAB goes along the direction p, and then along the residual r.
enum class Along : std::uint8_t { kDirection, kResidual };

/// BiCGSTAB (van der Vorst, 1992), on `states` unknowns whose residual has the given size. It also
/// stops if it breaks down. The vectors are the back end's, which makes these passes over them:
///
///     survey()                      the sum of r, its product with the shadow, the shadow's sum
///     begin(mean)                   p = r -= mean
///     multiply(along)               image = A along, with its sum, its square, and its product
///     with
///                                   the shadow for p, or with r for r
///     advance(along, step, mean)    x += step * along and r -= step * (image - mean); records the
///                                   size of r, and returns its product with the shadow
///     turn(beta, omega, mean)       p = r + beta * (p - omega * (the image of p - mean))
///
/// Up to a constant, every product has its mean taken off. That removes the eigenvalue
/// 1 - discount, which would otherwise cost more steps than the rest together.
void run_bicgstab(double states, double size, bool up_to_constant, const auto& survey,
                  const auto& begin, const auto& multiply, const auto& advance, const auto& turn,
                  const Stop& stop) {
  const double mean_weight = up_to_constant ? 1 / states : 0;
  const VectorTotals start = survey();
  const double shadow_sum = start.second_dot;
  const double first_mean = start.sum * mean_weight;
  double rho = start.first_dot - first_mean * shadow_sum;
  begin(first_mean);
  const double wildest_square = 1e12 * size * size * states;
  for (int products = 0;; products += 2) {
    const VectorTotals first = multiply(Along::kDirection);
    const double v_mean = first.sum * mean_weight;
    const double alpha = rho / (first.first_dot - v_mean * shadow_sum);
    // A step this wild would swamp the residual with rounding.
    if (!std::isnormal(alpha) || !(alpha * alpha * first.second_dot < wildest_square)) return;
    advance(Along::kDirection, alpha, v_mean);
    if (stop(products + 1)) return;

    const VectorTotals second = multiply(Along::kResidual);
    const double t_mean = second.sum * mean_weight;
    const double omega = second.first_dot / (second.second_dot - t_mean * second.sum);
    if (!std::isnormal(omega)) return;
    const double last_rho = std::exchange(rho, advance(Along::kResidual, omega, t_mean));
    if (stop(products + 2)) return;

    turn(rho / last_rho * (alpha / omega), omega, v_mean);
  }
}

}  // namespace bellmanite::detail

#pragma once

#include <cmath>

#include "control/lqr/system.hpp"

namespace bellmanite::quadratic {

/// A solution whose closed loop was seen to be stable.
struct Stabilising {
  Matrix x;
  Matrix gain;
  double error = HUGE_VAL;
  std::int64_t doublings = 0;
  bool is_minimum = false;
  /// Whether the gain still stabilises once it is rounded to doubles.
  bool survives_rounding = true;
};

inline constexpr double kRiccatiTolerance = 1e-10;

/// Solves the algebraic Riccati equation as nearly as it can, or refuses it with the reason. The
/// rate is only for naming modes.
Stabilising solve_algebraic(const Algebra& algebra, const System<Wide>& system,
                            double discount_rate);

}  // namespace bellmanite::quadratic

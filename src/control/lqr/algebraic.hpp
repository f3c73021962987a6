#pragma once

#include "control/lqr/system.hpp"

namespace bellmanite::quadratic {

/// A solution whose closed loop was seen to be stable.
struct Stabilising {
  Matrix x;
  Matrix gain;
  double error = 0;
  std::int64_t doublings = 0;
  bool is_minimum = false;
};

/// Solves the algebraic Riccati equation to 1e-10, or refuses it with the reason. The
/// rate is only for naming modes.
Stabilising solve_algebraic(const Algebra& algebra, const System<Wide>& system,
                            double discount_rate);

}  // namespace bellmanite::quadratic

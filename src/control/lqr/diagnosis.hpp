#pragma once

// Why a Riccati equation has no stabilising solution.

#include "control/lqr/system.hpp"

namespace bellmanite::quadratic {

/// Refuses a system whose structure, to within rounding, allows no stabilising solution.
void check_structure(const Algebra& algebra, const System<Wide>& system, double discount_rate);

/// Refuses a system for which none was found, with the likeliest reason.
[[noreturn]] void explain_failure(const Algebra& algebra, const System<Wide>& system,
                                  double discount_rate);

}  // namespace bellmanite::quadratic

#pragma once

#include <complex>
#include <vector>

#include "dense/algebra.hpp"

namespace bellmanite::quadratic {

/// By the double-shift QR method. Unlike Eigen's, it builds no Schur form and can be cancelled.
std::vector<std::complex<double>> eigenvalues_of(const dense::Algebra& algebra,
                                                 dense::Matrix matrix);

}  // namespace bellmanite::quadratic

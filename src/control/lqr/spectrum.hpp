#pragma once

#include <complex>
#include <vector>

#include "dense/algebra.hpp"

namespace bellmanite::quadratic {

/// Replaces M with D^-1 M D, in which each row is about as large as its column, and returns the
/// powers of 2 on the diagonal of D.
std::vector<double> balance(dense::Matrix& matrix);

/// The eigenvalues of A that the columns of B do not reach, or reach by less than `tolerance`.
std::vector<std::complex<double>> unreached_modes(const dense::Algebra& algebra,
                                                  const dense::Matrix& a, const dense::Matrix& b,
                                                  double tolerance);

}  // namespace bellmanite::quadratic

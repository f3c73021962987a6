#include "control/lqr/spectrum.hpp"

#include <cmath>
#include <numeric>

#include "control/lqr/eigenvalues.hpp"

namespace bellmanite::quadratic {
namespace {

/// Orthonormal rows, added one at a time.
class Basis {
 public:
  explicit Basis(std::int64_t dimension) : rows(dimension, dimension) {}

  /// Adds the part of `vector` that is new, if that is longer than `least`.
  void offer(std::vector<double> vector, double least) {
    if (size == rows.rows()) return;
    for (int pass = 0; pass < 2; ++pass) {
      for (std::int64_t k = 0; k < size; ++k) {
        const double* const row = rows.row(k);
        const double along = std::transform_reduce(vector.begin(), vector.end(), row, 0.0);
        for (std::size_t j = 0; j < vector.size(); ++j) vector[j] -= along * row[j];
      }
    }
    const dense::Matrix rest(1, rows.rows(), vector.data());
    const double length = rest.norm();
    if (length > least) rows.set_block(size++, 0, rest, 1 / length);
  }

  dense::Matrix rows;
  std::int64_t size = 0;
};

}  // namespace

std::vector<double> balance(dense::Matrix& matrix) {
  const std::int64_t size = matrix.rows();
  std::vector<double> scales(size, 1);
  constexpr int kMostSweeps = 100;
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMostSweeps; ++sweep) {
    changed = false;
    for (std::int64_t i = 0; i < size; ++i) {
      // Counting the diagonal keeps a triangular matrix from being scaled without end.
      double row = 0;
      double column = 0;
      for (std::int64_t j = 0; j < size; ++j) {
        row += std::abs(matrix(i, j));
        column += std::abs(matrix(j, i));
      }
      if (!std::isnormal(row) || !std::isnormal(column)) continue;
      const int exponent = (std::ilogb(row) - std::ilogb(column)) / 2;
      if (exponent == 0) continue;
      const double factor = std::ldexp(1, exponent);
      for (std::int64_t j = 0; j < size; ++j) {
        if (j == i) continue;
        matrix(i, j) /= factor;
        matrix(j, i) *= factor;
      }
      scales[i] *= factor;
      changed = true;
    }
  }
  return scales;
}

std::vector<std::complex<double>> unreached_modes(const dense::Algebra& algebra,
                                                  const dense::Matrix& a, const dense::Matrix& b,
                                                  double tolerance) {
  const std::int64_t n = a.rows();
  Basis basis(n);
  std::vector<double> vector(n);
  for (std::int64_t j = 0; j < b.columns(); ++j) {
    const dense::Matrix column = b.block(0, j, n, 1);
    column.copy_to(vector.data());
    basis.offer(vector, tolerance * column.norm());
    algebra.count_work(n * basis.size);
  }
  for (std::int64_t k = 0; k < basis.size; ++k) {
    double terms = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      vector[i] = 0;
      for (std::int64_t j = 0; j < n; ++j) {
        vector[i] += a(i, j) * basis.rows(k, j);
        terms += std::abs(a(i, j) * basis.rows(k, j));
      }
    }
    basis.offer(vector, tolerance * terms / std::sqrt(n));
    algebra.count_work(n * n);
  }
  const std::int64_t reached = basis.size;
  for (std::int64_t i = 0; i < n && basis.size < n; ++i) {
    vector.assign(n, 0);
    vector[i] = 1;
    basis.offer(vector, 0.3 / std::sqrt(n));
    algebra.count_work(n * basis.size);
  }
  const dense::Matrix rest = basis.rows.block(reached, 0, n - reached, n);
  return eigenvalues_of(algebra, algebra.product(algebra.product(rest, a), rest.transposed()));
}

}  // namespace bellmanite::quadratic

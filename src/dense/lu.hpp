#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dense/algebra.hpp"

namespace bellmanite::dense {

/// Gaussian elimination with row pivoting, in 2/3 n^3 operations that are nearly all in products.
/// One object can factor many matrices, and keeps its memory.
template <typename Numbers>
class BasicLu {
 public:
  explicit BasicLu(const Algebra& algebra = Algebra()) : algebra_(algebra) {}

  /// False if a pivot is 0 or not finite; the other methods must then not be called. A matrix that
  /// is only nearly singular passes.
  [[nodiscard]] bool factor(const Numbers& square);

  /// Replaces each column b with the x of A x = b.
  void solve(Numbers& sides) const;

  /// L below the diagonal, and U on and above it.
  [[nodiscard]] const Numbers& factors() const { return factors_; }

 protected:
  Algebra algebra_;
  Numbers factors_;
  /// The row that was swapped with each, in order.
  std::vector<std::int32_t> pivots_;
};

class Lu : public BasicLu<Matrix> {
 public:
  using BasicLu::BasicLu;
  using BasicLu::solve;

  /// Replaces b with the x of A x = b, or of A' x = b.
  void solve(std::span<double> side) const;
  void solve_transposed(std::span<double> side) const;
};

/// As for a Matrix, to 32 digits.
bool is_positive_definite(const Algebra& algebra, Wide symmetric, double margin);

}  // namespace bellmanite::dense

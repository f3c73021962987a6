#pragma once

#include "dense/lu.hpp"

namespace bellmanite::quadratic {

using dense::Algebra;
using dense::Matrix;
using dense::Wide;

/// A linear-quadratic problem at one time, in a Matrix or a Wide.
template <typename Numbers>
struct System {
  bool discrete;
  /// In continuous time this is 1, and `a` is less by half the rate.
  double discount;
  Numbers a, b, q, r;
  /// The cross term, transposed.
  Numbers s;
};

/// The best control against a cost-to-go x'X x.
template <typename Numbers>
struct Backup {
  explicit Backup(const Algebra& with) : algebra(with), factors(with) {}

  /// X is 0 if it is null. False if `curvature` is singular.
  [[nodiscard]] bool take(const System<Numbers>& system, const Numbers* x);
  /// Whether `curvature` is positive definite, by more than its rounding.
  [[nodiscard]] bool is_minimum() const;

  Algebra algebra;
  /// R + discount B'X B, or R in continuous time.
  Numbers curvature;
  dense::BasicLu<Numbers> factors;
  Numbers gain;
  /// A - B gain.
  Numbers closed;
  /// The cost-to-go one step earlier, or in continuous time its rate of growth backwards.
  Numbers cost;

 private:
  Numbers coupling_, scratch_;
};

/// trace(left * right), of symmetric matrices.
double trace_of_product(const Matrix& left, const Matrix& right);

/// Whether it is positive semidefinite, but for rounding.
bool is_semidefinite(Matrix symmetric);

}  // namespace bellmanite::quadratic

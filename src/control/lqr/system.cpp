#include "control/lqr/system.hpp"

#include <numeric>
#include <type_traits>
#include <utility>

namespace bellmanite::quadratic {

template <typename Numbers>
bool Backup<Numbers>::take(const System<Numbers>& system, const Numbers* x) {
  constexpr dense::Form kAddTransposed{.add = true, .transpose_left = true};
  constexpr dense::Form kAddSymmetric{.add = true, .transpose_left = true, .symmetric = true};
  curvature = system.r;
  coupling_ = system.s;
  cost = system.q;
  if (x != nullptr && system.discrete) {
    algebra.multiply(scratch_, *x, system.a);
    algebra.multiply(closed, *x, system.b);
    if (system.discount != 1) {
      scratch_.scale(system.discount);
      closed.scale(system.discount);
    }
    algebra.multiply(cost, system.a, scratch_, kAddSymmetric);
    algebra.multiply(coupling_, system.b, scratch_, kAddTransposed);
    algebra.multiply(curvature, system.b, closed, kAddSymmetric);
  } else if (x != nullptr) {
    algebra.multiply(scratch_, *x, system.a);
    scratch_.transpose_into(closed);
    cost.add(scratch_);
    cost.add(closed);
    algebra.multiply(coupling_, system.b, *x, kAddTransposed);
  }
  if (!factors.factor(curvature)) return false;
  gain = coupling_;
  factors.solve(gain);
  algebra.multiply(cost, coupling_, gain,
                   {.factor = -1, .add = true, .transpose_left = true, .symmetric = true});
  closed = system.a;
  algebra.multiply(closed, system.b, gain, {.factor = -1, .add = true});
  return true;
}

template <typename Numbers>
bool Backup<Numbers>::is_minimum() const {
  if (is_positive_definite(rounded(curvature), 1e-6)) return true;
  if constexpr (std::is_same_v<Numbers, Wide>) {
    return is_positive_definite(algebra, curvature, 1e-22);
  }
  return false;
}

template struct Backup<Matrix>;
template struct Backup<Wide>;

double trace_of_product(const Matrix& left, const Matrix& right) {
  double sum = 0;
  for (std::int64_t i = 0; i < left.rows(); ++i) {
    sum += std::transform_reduce(left.row(i), left.row(i) + left.columns(), right.row(i), 0.0);
  }
  return sum;
}

bool is_semidefinite(Matrix symmetric) {
  const double norm = symmetric.norm();
  symmetric.add_to_diagonal(1e-12 * norm);
  return norm == 0 || is_positive_definite(std::move(symmetric));
}

}  // namespace bellmanite::quadratic

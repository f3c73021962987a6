#include "control/lqr/flow.hpp"

#include <cmath>
#include <utility>

#include "control/lqr/spectrum.hpp"

namespace bellmanite::quadratic {

template <typename Numbers>
bool Composer<Numbers>::close_loop(const Flow<Numbers>& flow, const Numbers& x) {
  algebra_.multiply(scratch_, flow.g, x);
  scratch_.add_to_diagonal(1);
  if (!factors_.factor(scratch_)) return false;
  transition_ = flow.a;
  reach_ = flow.g;
  factors_.solve(transition_);
  factors_.solve(reach_);
  algebra_.multiply(scratch_, x, transition_);
  return true;
}

template <typename Numbers>
bool Composer<Numbers>::apply(const Flow<Numbers>& flow, Numbers& x) {
  if (!close_loop(flow, x)) return false;
  x = flow.h;
  algebra_.multiply(x, flow.a, scratch_, {.add = true, .transpose_left = true, .symmetric = true});
  return true;
}

template <typename Numbers>
bool Composer<Numbers>::square(Flow<Numbers>& flow) {
  if (!close_loop(flow, flow.h)) return false;
  algebra_.multiply(flow.h, flow.a, scratch_,
                    {.add = true, .transpose_left = true, .symmetric = true});
  flow.a.transpose_into(turned_);
  algebra_.multiply(scratch_, reach_, turned_);
  algebra_.multiply(flow.g, flow.a, scratch_, {.add = true, .symmetric = true});
  algebra_.multiply(scratch_, flow.a, transition_);
  std::swap(flow.a, scratch_);
  return true;
}

template class Composer<Matrix>;
template class Composer<Wide>;

Matrix hamiltonian_of(const Matrix& a, const Matrix& g, const Matrix& h) {
  const std::int64_t n = a.rows();
  Matrix result;
  result.reshape(2 * n, 2 * n);
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j < n; ++j) {
      result(i, j) = a(i, j);
      result(i, n + j) = -g(i, j);
      result(n + i, j) = -h(i, j);
      result(n + i, n + j) = -a(j, i);
    }
  }
  return result;
}

std::optional<Flow<Matrix>> flow_of(const Algebra& algebra, Matrix hamiltonian) {
  // Products do not feel the units of the states, so neither should the length of the first step.
  Matrix power = hamiltonian;
  balance(power);
  const double norm = power.norm();
  if (!std::isfinite(norm)) return {};
  const int halvings = norm <= 0.25 ? 0 : std::ilogb(norm) + 3;
  hamiltonian.scale(std::ldexp(1, -halvings));

  constexpr int kTerms = 12;
  Matrix exponential = Matrix::identity(hamiltonian.rows());
  for (int term = kTerms; term > 0; --term) {
    algebra.multiply(power, hamiltonian, exponential, {.factor = 1.0 / term});
    power.add_to_diagonal(1);
    std::swap(exponential, power);
  }

  const std::int64_t n = hamiltonian.rows() / 2;
  dense::Lu factors(algebra);
  Flow<Matrix> flow{Matrix::identity(n), {}, {}};
  if (!factors.factor(exponential.block(n, n, n, n).transposed())) return {};
  factors.solve(flow.a);
  algebra.multiply(flow.g, exponential.block(0, n, n, n), flow.a.transposed(),
                   {.factor = -1, .symmetric = true});
  algebra.multiply(flow.h, flow.a, exponential.block(n, 0, n, n),
                   {.factor = -1, .transpose_left = true, .symmetric = true});
  Composer<Matrix> composer(algebra);
  for (int done = 0; done < halvings; ++done) {
    const double before = flow.h.norm();
    if (!composer.square(flow) || !stayed_bounded(composer, before)) return {};
  }
  if (!std::isfinite(flow.a.norm() + flow.g.norm() + flow.h.norm())) return {};
  return flow;
}

// The cost is bounded below if g^-1 + X is positive definite. A negative eigenvalue of that is no
// larger than X, so its inverse, `reach`, would have one below -1 / |X|.
bool stayed_bounded(const Composer<Matrix>& composer, double norm) {
  if (norm < 1e-300) return true;
  Matrix reach = composer.reach();
  for (std::int64_t i = 0; i < reach.rows(); ++i) {
    reach(i, i) += 0.5 / norm + 1e-9 * std::abs(reach(i, i));
  }
  return is_positive_definite(std::move(reach));
}

}  // namespace bellmanite::quadratic

#include "bellmanite/control/lqr.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/refuse.hpp"
#include "control/lqr/algebraic.hpp"
#include "control/lqr/call.hpp"
#include "control/lqr/eigenvalues.hpp"
#include "control/lqr/problem.hpp"

namespace bellmanite::control {
namespace {

LqrSolution solve_for_all_time(LqrProblem problem, const LqrOptions& options, bool must_minimise) {
  const quadratic::ProblemReader reader(problem);
  const auto system = reader.system<dense::Wide>();
  const dense::Matrix noise = reader.has_noise() ? reader.noise() : dense::Matrix();
  if (must_minimise && !system.discrete) quadratic::check_control_cost(system.r.high);
  quadratic::Call call(options, std::max(reader.states(), reader.controls()));
  const quadratic::Stabilising found =
      quadratic::solve_algebraic(call.algebra, system, problem.discount_rate);
  if (must_minimise && !found.is_minimum) {
    detail::refuse(
        "no gain is best: at the stabilising solution X, R + B'XB is singular or has a negative "
        "eigenvalue; riccati() gives X where it is a saddle point");
  }
  if (!std::isfinite(found.x.norm() + found.gain.norm())) {
    detail::refuse("the solution is beyond the range of doubles; choose other units");
  }

  const double average = quadratic::trace_of_product(noise, found.x);
  const double lifetime =
      system.discrete ? problem.discount / (1 - problem.discount) : 1 / problem.discount_rate;
  return {.problem = std::move(problem),
          .cost_to_go = quadratic::published(found.x),
          .gain = quadratic::published(found.gain),
          .constant = average == 0 ? 0 : average * lifetime,
          .average_cost = average,
          .error_estimate = found.error,
          .iterations = found.doublings};
}

}  // namespace

LqrSolution lqr(LqrProblem problem, const LqrOptions& options) {
  return solve_for_all_time(std::move(problem), options, true);
}

LqrSolution riccati(LqrProblem problem, const LqrOptions& options) {
  return solve_for_all_time(std::move(problem), options, false);
}

std::vector<std::complex<double>> LqrSolution::poles() const {
  detail::Team team(1);
  const dense::Algebra algebra(&team);
  auto poles = quadratic::eigenvalues_of(algebra, quadratic::closed_loop_of(algebra, *this));
  const auto rank = [&](std::complex<double> pole) {
    return std::pair(*problem.discrete ? std::abs(pole) : pole.real(), pole.imag());
  };
  std::ranges::sort(poles, std::ranges::greater(), rank);
  return poles;
}

double LqrSolution::residual() const {
  const quadratic::ProblemReader reader(problem);
  const dense::Wide x(reader.cost_matrix("cost_to_go", cost_to_go));
  detail::Team team(1);
  quadratic::Backup<dense::Wide> backup((dense::Algebra(&team)));
  if (!backup.take(reader.system<dense::Wide>(), &x)) return HUGE_VAL;
  if (*problem.discrete) backup.cost.add(x, -1);
  return backup.cost.norm() / (x.norm() == 0 ? 1 : x.norm());
}

}  // namespace bellmanite::control

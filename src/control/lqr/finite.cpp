#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "control/lqr/differential.hpp"

namespace bellmanite::quadratic {
namespace {

std::int64_t count_steps(const control::LqrProblem& problem, const control::LqrHorizon& horizon) {
  using detail::refuse;
  constexpr double kMostSteps = 1e9;
  const std::int64_t listed = list_length(problem);
  if (problem.discrete.value_or(false)) {
    const double length = horizon.length;
    if (!(length >= 1 && length <= kMostSteps && length == std::floor(length))) {
      refuse("horizon is {}; in discrete time it must be a whole number from 1 to 1e9", length);
    }
    if (horizon.steps)
      refuse("steps is for continuous time; in discrete time, horizon counts them");
    if (listed != 0 && listed != static_cast<std::int64_t>(length)) {
      refuse("the problem lists {} matrices, and the horizon has {} steps", listed, length);
    }
    return static_cast<std::int64_t>(length);
  }
  if (!(horizon.length > 0 && std::isfinite(horizon.length))) {
    refuse("horizon is {}; it must be finite and above 0", horizon.length);
  }
  const std::int64_t steps = horizon.steps.value_or(listed == 0 ? 100 : listed);
  if (steps < 1 || static_cast<double>(steps) > kMostSteps) {
    refuse("steps is {}; it must be from 1 to 1e9", steps);
  }
  if (listed != 0 && steps % listed != 0) {
    refuse("steps is {}; it must be a multiple of the {} matrices listed", steps, listed);
  }
  return steps;
}

/// Whether some diagonal entry of M'X M + ... is so far below its terms that doubles lose it.
bool cancels(const Matrix& x, const Matrix& m, const Matrix& result, std::vector<double>& terms) {
  terms.assign(m.columns(), 0);
  for (std::int64_t i = 0; i < m.rows(); ++i) {
    const double size = std::abs(x(i, i));
    for (std::int64_t j = 0; j < m.columns(); ++j) terms[j] += size * m(i, j) * m(i, j);
  }
  for (std::int64_t j = 0; j < m.columns(); ++j) {
    if (terms[j] > 1e5 * std::abs(result(j, j))) return true;
  }
  return false;
}

constexpr double kIdle = 1e-12;

/// Which rows of a symmetric matrix depend on those before them, to within rounding of `sizes`.
std::vector<bool> dependent_rows(Matrix symmetric, const std::vector<double>& sizes) {
  const std::int64_t size = symmetric.rows();
  std::vector<bool> dependent(size);
  for (std::int64_t k = 0; k < size; ++k) {
    dependent[k] = std::abs(symmetric(k, k)) <= kIdle * sizes[k];
    for (std::int64_t i = k + 1; i < size && !dependent[k]; ++i) {
      const double multiplier = symmetric(k, i) / symmetric(k, k);
      for (std::int64_t j = i; j < size; ++j) symmetric(i, j) -= multiplier * symmetric(k, j);
    }
  }
  return dependent;
}

/// The size of the terms of each diagonal entry of cost + M'X M.
std::vector<double> diagonal_sizes(const Matrix& cost, const Matrix& m, const Matrix& x) {
  std::vector<double> sizes(m.columns());
  for (std::int64_t i = 0; i < m.rows(); ++i) {
    const double root = std::sqrt(std::abs(x(i, i)));
    for (std::int64_t j = 0; j < m.columns(); ++j) sizes[j] += root * std::abs(m(i, j));
  }
  for (std::int64_t j = 0; j < m.columns(); ++j) {
    sizes[j] = sizes[j] * sizes[j] + std::abs(cost(j, j));
  }
  return sizes;
}

/// With a singular R, a control may change nothing that the others cannot, as when its effect comes
/// after the horizon. Any value of it is then best, and a price picks 0 and leaves the cost as it
/// is. This retakes `backup` so, and is false if there is no such control.
template <typename Numbers>
bool rest_idle_controls(const System<Numbers>& system, const Numbers& x, Backup<Numbers>& backup) {
  const std::vector<double> sizes =
      diagonal_sizes(rounded(system.r), rounded(system.b), rounded(x));
  const std::vector<bool> idle = dependent_rows(rounded(backup.curvature), sizes);
  if (std::ranges::count(idle, true) == 0) return false;
  const std::int64_t m = std::ssize(sizes);
  Matrix prices(m, m);
  for (std::int64_t i = 0; i < m; ++i) {
    if (idle[i]) prices(i, i) = sizes[i] > 0 ? sizes[i] : 1;
  }
  System<Numbers> priced = system;
  Numbers directions(std::move(prices));
  priced.r.add(directions);
  Backup<Numbers> rested(backup.algebra);
  if (!rested.take(priced, &x)) return false;
  // Beside a huge cost-to-go, a control can seem idle that is not. It is if it goes unused, and if
  // neither R nor X sees the combination in which the others undo it.
  rested.factors.solve(directions);
  const Algebra& algebra = backup.algebra;
  const Numbers paid = algebra.product(system.r, directions);
  const Numbers moved = algebra.product(x, algebra.product(system.b, directions));
  const std::vector<double> costs =
      diagonal_sizes(rounded(system.q), rounded(system.a), rounded(x));
  for (std::int64_t i = 0; i < m; ++i) {
    if (!idle[i]) continue;
    const auto is_felt = [&](double entry, double size) {
      return !(std::abs(entry) <= kIdle * std::sqrt(sizes[i]) * std::sqrt(std::abs(size)));
    };
    for (std::int64_t k = 0; k < m; ++k) {
      if (is_felt(rounded(paid)(k, i), rounded(system.r)(k, k))) return false;
    }
    for (std::int64_t k = 0; k < x.rows(); ++k) {
      if (is_felt(rounded(moved)(k, i), rounded(x)(k, k)) ||
          is_felt(rounded(rested.gain)(i, k) * rounded(priced.r)(i, i), costs[k])) {
        return false;
      }
    }
  }
  backup = std::move(rested);
  return true;
}

/// False if it needs more digits than `Numbers` has.
template <typename Numbers>
bool recur_backward(Call& call, const control::LqrProblem& problem, const ProblemReader& reader,
                    Numbers x, control::FiniteLqrSolution& solution) {
  constexpr bool kIsWide = std::is_same_v<Numbers, Wide>;
  const std::int64_t steps = std::ssize(solution.times) - 1;
  const bool varies = list_length(problem) > 0 || has_function(problem);
  Backup<Numbers> backup(call.algebra);
  System<Numbers> system{};
  Matrix noise;
  bool has_free_control = false;
  std::vector<double> terms;
  for (std::int64_t step = steps - 1; step >= 0; --step) {
    call.monitor.progress.iterations = steps - 1 - step;
    if (varies || step == steps - 1) {
      const Moment moment{static_cast<double>(step), step, steps};
      system = reader.system<Numbers>(moment);
      has_free_control = !is_positive_definite(rounded(system.r), kIdle);
      if (reader.has_noise()) noise = reader.noise(moment);
    }
    bool has_gain = backup.take(system, &x);
    if (has_free_control && rest_idle_controls(system, x, backup)) has_gain = true;
    if (!has_gain || !backup.is_minimum()) {
      if (!kIsWide) return false;
      detail::refuse("no gain is best at step {}: R + B'XB {}", step,
                     is_semidefinite(rounded(backup.curvature))
                         ? "is singular, or barely positive, along a control that changes the cost"
                         : "has a negative eigenvalue, so the cost has no minimum");
    }
    if (!std::isfinite(backup.cost.norm())) {
      detail::refuse("the cost-to-go is beyond the range of doubles at step {}", step);
    }
    if constexpr (!kIsWide) {
      if (cancels(x, system.a, backup.cost, terms) ||
          cancels(x, system.b, backup.curvature, terms)) {
        return false;
      }
    }
    solution.constant[step] =
        problem.discount * (solution.constant[step + 1] + trace_of_product(noise, rounded(x)));
    std::swap(x, backup.cost);
    put(solution.cost_to_go, step, rounded(x));
    put(solution.gain, step, rounded(backup.gain));
    put(solution.transitions, step, rounded(backup.closed));
    if (reader.has_noise()) put(solution.covariances, step, noise);
  }
  return true;
}

}  // namespace
}  // namespace bellmanite::quadratic

namespace bellmanite::control {

FiniteLqrSolution finite_lqr(const LqrProblem& problem, const LqrHorizon& horizon,
                             const LqrOptions& options) {
  const std::int64_t steps = quadratic::count_steps(problem, horizon);
  const quadratic::ProblemReader reader(problem, quadratic::Moment{0, 0, steps});
  const std::int64_t n = reader.states();
  const std::int64_t m = reader.controls();
  dense::Matrix terminal = reader.cost_matrix("terminal_cost", horizon.terminal_cost);
  const std::int64_t numbers_a_step = (reader.has_noise() ? 3 : 2) * n * n + m * n + 2;
  detail::require_memory(
      static_cast<double>(steps + 1) * static_cast<double>(numbers_a_step * sizeof(double)),
      "the solution at every step");
  quadratic::Call call(options, std::max(n, m));
  call.monitor.progress.total_iterations = steps;

  const bool discrete = *problem.discrete;
  const auto table = [&](std::int64_t size) {
    return detail::result_vector<double>(size, &call.team);
  };
  const double step = horizon.length / static_cast<double>(steps);
  FiniteLqrSolution solution{
      .states = n,
      .controls = m,
      .times = table(steps + 1),
      .cost_to_go = table((steps + 1) * n * n),
      .constant = table(steps + 1),
      .gain = table((discrete ? steps : steps + 1) * m * n),
      .transitions = table(steps * n * n),
      .covariances = table(reader.has_noise() ? steps * n * n : 0),
      .step_discount = problem.discount * std::exp(-problem.discount_rate * step)};
  for (std::int64_t k = 0; k < steps; ++k) solution.times[k] = static_cast<double>(k) * step;
  solution.times[steps] = horizon.length;
  quadratic::put(solution.cost_to_go, steps, terminal);
  if (!discrete) {
    quadratic::integrate_backward(call, problem, reader, std::move(terminal), solution);
  } else if (!quadratic::recur_backward(call, problem, reader, terminal, solution)) {
    quadratic::recur_backward(call, problem, reader, dense::Wide(std::move(terminal)), solution);
  }
  return solution;
}

LqrInstant solution_at(const LqrProblem& problem, const FiniteLqrSolution& solution, double time,
                       const LqrOptions& options) {
  quadratic::check_tables(solution);
  const std::vector<double>& times = solution.times;
  const std::int64_t steps = std::ssize(times) - 1;
  if (problem.discrete.value_or(false)) {
    detail::refuse("in discrete time there is nothing between the steps");
  }
  if (!(time >= 0 && time <= times.back())) {
    detail::refuse("time is {}; it must be from 0 to {}", time, times.back());
  }
  const std::int64_t step =
      std::upper_bound(times.begin() + 1, times.end() - 1, time) - times.begin() - 1;
  quadratic::count_steps(problem, {.length = times.back(), .steps = steps});
  const quadratic::ProblemReader reader(problem, quadratic::Moment{time, step, steps});
  if (reader.states() != solution.states || reader.controls() != solution.controls) {
    detail::refuse("the solution is not of this problem: their sizes differ");
  }
  quadratic::Call call(options, std::max(solution.states, solution.controls));
  return quadratic::integrate_to(call, problem, reader, solution, step, time);
}

}  // namespace bellmanite::control

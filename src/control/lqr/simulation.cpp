#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/normal.hpp"
#include "base/refuse.hpp"
#include "control/lqr/call.hpp"
#include "control/lqr/flow.hpp"
#include "control/lqr/problem.hpp"

namespace bellmanite::quadratic {
namespace {

/// A lower triangular L with L L' = covariance, which may be singular.
Matrix root_of(const Matrix& covariance) {
  const std::int64_t n = covariance.rows();
  Matrix root(n, n);
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j <= i; ++j) {
      const double rest =
          covariance(i, j) - std::transform_reduce(root.row(i), root.row(i) + j, root.row(j), 0.0);
      if (j < i) {
        root(i, j) = root(j, j) > 0 ? rest / root(j, j) : 0;
      } else if (rest > 1e-13 * std::abs(covariance(i, i))) {
        root(i, i) = std::sqrt(rest);
      }
    }
  }
  return root;
}

/// Writes a closed loop's run, one row at a time. Matrices are given as their entries, row by row.
class LoopRun {
 public:
  LoopRun(std::span<const double> start, std::int64_t states, std::int64_t controls,
          std::int64_t steps, const control::LqrRunOptions& options)
      : call_({.threads = 1, .progress = options.progress}, states),
        n_(states),
        m_(controls),
        random_(options.seed),
        draws_(states) {
    if (std::ssize(start) != n_) {
      detail::refuse("start has {} entries; the problem has {} states", start.size(), n_);
    }
    for (const double entry : start) {
      if (!std::isfinite(entry)) detail::refuse("start has an entry that is {}", entry);
    }
    const double numbers = (static_cast<double>(steps) + 1) * static_cast<double>(n_ + m_ + 1);
    detail::require_memory(numbers * sizeof(double), "the run");
    run.times = detail::result_vector<double>(steps + 1, &call_.team);
    run.states = detail::result_vector<double>((steps + 1) * n_, &call_.team);
    run.controls = detail::result_vector<double>((steps + 1) * m_, &call_.team);
    std::ranges::copy(start, run.states.begin());
  }

  void set_noise(const Matrix& covariance) { root_ = root_of(covariance); }

  void act(const double* gain) {
    for (std::int64_t i = 0; i < m_; ++i) run.controls[row_ * m_ + i] = -along(gain + i * n_);
  }

  /// Adds the discounted x'X x + constant of the current state to the total, times `sign`.
  void count(const double* x, double constant, double sign = 1) {
    for (std::int64_t i = 0; i < n_; ++i) constant += state()[i] * along(x + i * n_);
    run.total += sign * weight_ * constant;
  }

  /// A step costs what the cost-to-go falls by before the noise comes, and `extra`.
  void advance(const double* transition, const double* x_now, const double* x_next, double discount,
               double extra) {
    count(x_now, extra);
    for (std::int64_t i = 0; i < n_; ++i) state()[n_ + i] = along(transition + i * n_);
    ++row_;
    weight_ *= discount;
    count(x_next, 0, -1);
    for (std::int64_t i = 0; i < root_.rows(); ++i) {
      draws_[i] = detail::draw_normal(random_);
      state()[i] += std::transform_reduce(draws_.data(), draws_.data() + i + 1, root_.row(i), 0.0);
    }
    call_.monitor.count_work(4 * n_ * n_);
  }

  control::Trajectory run;

 private:
  double* state() { return run.states.data() + row_ * n_; }
  double along(const double* row) { return std::transform_reduce(row, row + n_, state(), 0.0); }

  Call call_;
  std::int64_t n_;
  std::int64_t m_;
  std::int64_t row_ = 0;
  double weight_ = 1;
  detail::RandomStream random_;
  Matrix root_;
  std::vector<double> draws_;
};

}  // namespace
}  // namespace bellmanite::quadratic

namespace bellmanite::control {

Trajectory simulate(const LqrSolution& solution, std::span<const double> start, std::int64_t steps,
                    double step, const LqrRunOptions& options) {
  const quadratic::ProblemReader reader(solution.problem);
  const bool discrete = *solution.problem.discrete;
  const std::int64_t n = reader.states();
  if (steps < 0) detail::refuse("steps is {}; it must be 0 or more", steps);
  if (discrete && step != 1) detail::refuse("step is {}; in discrete time it is 1", step);
  if (!(step > 0 && std::isfinite(step))) {
    detail::refuse("step is {}; it must be finite and above 0", step);
  }
  const bool is_noisy = options.noise && reader.has_noise();
  const dense::Matrix x = reader.cost_matrix("cost_to_go", solution.cost_to_go);
  quadratic::Call call({.threads = 1, .progress = options.progress}, n);
  dense::Matrix transition = quadratic::closed_loop_of(call.algebra, solution);
  dense::Matrix covariance = is_noisy ? reader.noise() : dense::Matrix(n, n);
  double discount = solution.problem.discount;
  double extra = 0;
  if (!discrete) {
    // The covariance grows as the cost-to-go of the transposed loop would, without controls.
    dense::Matrix hamiltonian =
        quadratic::hamiltonian_of(transition.transposed(), dense::Matrix(n, n), covariance);
    hamiltonian.scale(step);
    const auto flow = quadratic::flow_of(call.algebra, std::move(hamiltonian));
    if (!flow) detail::refuse("the state leaves the range of doubles within a step of {}", step);
    const double rate = solution.problem.discount_rate;
    const double discounted_time = rate == 0 ? step : -std::expm1(-rate * step) / rate;
    discount = std::exp(-rate * step);
    extra = discounted_time * quadratic::trace_of_product(covariance, x) -
            discount * quadratic::trace_of_product(flow->h, x);
    transition = flow->a.transposed();
    covariance = flow->h;
  }

  quadratic::LoopRun loop(start, n, reader.controls(), steps, options);
  if (is_noisy) loop.set_noise(covariance);
  const Matrix moves = quadratic::published(transition);
  const Matrix values = quadratic::published(x);
  for (std::int64_t row = 0; row <= steps; ++row) {
    loop.run.times[row] = static_cast<double>(row) * step;
    loop.act(solution.gain.entries.data());
    if (row == steps) break;
    loop.advance(moves.entries.data(), values.entries.data(), values.entries.data(), discount,
                 extra);
  }
  return std::move(loop.run);
}

Trajectory simulate(const FiniteLqrSolution& solution, std::span<const double> start,
                    const LqrRunOptions& options) {
  const std::int64_t n = solution.states;
  const std::int64_t m = solution.controls;
  const std::int64_t steps = std::ssize(solution.times) - 1;
  quadratic::check_tables(solution);
  quadratic::LoopRun loop(start, n, m, steps, options);
  loop.run.times = solution.times;
  const double discount = solution.step_discount;
  for (std::int64_t row = 0; row < steps; ++row) {
    const double* const x = solution.cost_to_go.data() + row * n * n;
    double extra = 0;
    if (options.noise && !solution.covariances.empty()) {
      const double* const covariance = solution.covariances.data() + row * n * n;
      loop.set_noise({n, n, covariance});
      const double later = std::transform_reduce(covariance, covariance + n * n, x + n * n,
                                                 solution.constant[row + 1]);
      extra = solution.constant[row] - discount * later;
    }
    loop.act(solution.gain.data() + row * m * n);
    loop.advance(solution.transitions.data() + row * n * n, x, x + n * n, discount, extra);
  }
  if (std::ssize(solution.gain) > steps * m * n) loop.act(solution.gain.data() + steps * m * n);
  loop.count(solution.cost_to_go.data() + steps * n * n, 0);
  return std::move(loop.run);
}

}  // namespace bellmanite::control

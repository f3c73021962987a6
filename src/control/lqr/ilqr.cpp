#include "bellmanite/control/ilqr.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/monitor.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "bellmanite/solution.hpp"
#include "control/lqr/expansion.hpp"
#include "control/lqr/limited_step.hpp"

namespace bellmanite::quadratic {
namespace {

using control::IlqrSolution;

/// Runs the model from `start` under u = plan.controls + share * change - plan.gain (x -
/// plan.states), into the states, controls and cost of `run`. Where that is not finite, the cost is
/// infinite if `is_trial`, and otherwise it is refused.
void follow_plan(const NonlinearModel& model, std::span<const double> start,
                 const IlqrSolution& plan, std::span<const double> change, double share,
                 bool is_trial, IlqrSolution& run) {
  const std::int64_t n = model.states;
  const std::int64_t m = model.controls;
  run.states.resize((model.steps + 1) * n);
  run.controls.resize(model.steps * m);
  std::ranges::copy(start, run.states.begin());
  run.cost = 0;
  std::vector<double> point(n + m);
  for (std::int64_t step = 0; step <= model.steps; ++step) {
    const bool is_end = step == model.steps;
    std::copy_n(&run.states[step * n], n, point.begin());
    if (is_end) point.resize(n);
    for (std::int64_t i = 0; i < m && !is_end; ++i) {
      const std::int64_t at = step * m + i;
      double control = plan.controls[at] + (share == 0 ? 0 : share * change[at]);
      for (std::int64_t j = 0; j < n; ++j) {
        control -= plan.gain[at * n + j] * (point[j] - plan.states[step * n + j]);
      }
      run.controls[at] = point[n + i] = std::clamp(control, model.lower[n + i], model.upper[n + i]);
    }
    run.cost += model.cost(point, step);
    const char* fault = std::isfinite(run.cost) ? nullptr : "the cost";
    if (!is_end) {
      const std::span next(&run.states[(step + 1) * n], n);
      model.move(point, step, next);
      if (!std::ranges::all_of(next, [](double x) { return std::isfinite(x); })) {
        fault = "the next state";
      }
    }
    if (fault == nullptr) continue;
    if (!is_trial) model.refuse_at(fault, point, step);
    run.cost = HUGE_VAL;
    return;
  }
}

class Planner {
 public:
  Planner(const control::IlqrProblem& problem, const control::IlqrOptions& options)
      : model_(problem),
        start_(problem.start),
        options_(options),
        watched_{.rtol = options.rtol,
                 .atol = options.atol,
                 .max_iterations = options.max_iterations,
                 .time_limit = options.time_limit,
                 .progress = options.progress},
        monitor_(watched_),
        n_(model_.states),
        m_(model_.controls),
        expansions_(model_.steps + 1),
        change_(model_.steps * m_) {
    check_options();
    plan_.states.resize((model_.steps + 1) * n_);
    plan_.controls = options.initial_controls;
    plan_.controls.resize(model_.steps * m_);
    plan_.gain.resize(model_.steps * m_ * n_);
    follow_plan(model_, start_, plan_, {}, 0, false, trial_);
    adopt_trial();
  }

  IlqrSolution run() {
    constexpr std::int64_t kMostIterations = 2000;
    for (;; monitor_.progress.iterations = ++plan_.iterations) {
      model_.expand(plan_, monitor_, expansions_);
      solve_with_damping(damping_ <= kLeastDamping ? 0 : damping_ / 4);
      // Heavy damping makes any point look like a minimum.
      if (is_stationary() && damping_ > 0) solve_with_damping(0);
      monitor_.progress.error_bound = -(linear_ + curved_);
      monitor_.progress.target = tolerance();
      if (is_stationary()) {
        if (damping_ > 0 && !monitor_.at_limit() && leave_saddle()) continue;
        plan_.converged = damping_ == 0 || !monitor_.at_limit();
        break;
      }
      if (monitor_.at_limit()) break;
      if (plan_.cost < -1e100) give_up("the cost falls without end");
      if (!options_.max_iterations && plan_.iterations == kMostIterations) {
        give_up("2,000 iterations did not reach a minimum; max_iterations allows more");
      }
      while (!search_along_step()) {
        if (is_stationary()) {
          give_up(
              "no step lowers the cost, though its derivatives say that one should: they may be "
              "wrong, or the dynamics or cost may not be smooth");
        }
        solve_with_damping(std::max(16 * damping_, 0.01));
      }
    }
    return std::move(plan_);
  }

 private:
  static constexpr double kLeastDamping = 1e-6;

  void check_options() const {
    using detail::refuse;
    const std::vector<double>& given = options_.initial_controls;
    if (!given.empty() && std::ssize(given) != model_.steps * m_) {
      refuse("initial_controls has {} entries, for {} steps of {} controls", given.size(),
             model_.steps, m_);
    }
    for (const double entry : given) {
      if (!std::isfinite(entry)) refuse("initial_controls has an entry that is {}", entry);
    }
    detail::check_limits(watched_);
  }

  [[noreturn]] void give_up(const char* reason) {
    throw AccuracyErrorOf<IlqrSolution>(reason, std::move(plan_));
  }

  [[nodiscard]] double tolerance() const {
    return options_.atol + options_.rtol * std::abs(plan_.cost);
  }

  /// Where the least cost is 0, no relative test passes, but the step falls to its rounding.
  [[nodiscard]] bool is_stationary() const {
    const auto largest = [](const std::vector<double>& numbers) {
      return std::abs(std::ranges::max(numbers, {}, [](double x) { return std::abs(x); }));
    };
    return -(linear_ + curved_) <= tolerance() ||
           largest(change_) <= 1e-9 * std::max(largest(plan_.controls), 1e-3);
  }

  void adopt_trial() {
    std::swap(plan_.states, trial_.states);
    std::swap(plan_.controls, trial_.controls);
    plan_.cost = trial_.cost;
    plan_.history.push_back(plan_.cost);
  }

  /// Raises the damping from `least` until the problem about the plan has a minimum.
  void solve_with_damping(double least) {
    for (damping_ = least; !solve_backward(damping_);
         damping_ = std::max(8 * damping_, kLeastDamping)) {
      if (damping_ > 1e30) give_up("the cost-to-go about the plan is beyond the range of doubles");
    }
  }

  /// Sets the change of the controls, the gains, and what a step promises. Where it fails,
  /// `failed_step_` has no minimum.
  bool solve_backward(double damping) {
    constexpr dense::Form kAdd{.add = true};
    dense::Matrix slope = expansions_.back().gradient;
    dense::Matrix curvature = expansions_.back().hessian;
    dense::Matrix gradient, hessian, scratch;
    // The point's change is `response` times the state's, and `offset`.
    dense::Matrix response(n_ + m_, n_);
    dense::Matrix offset(1, n_ + m_);
    response.set_block(0, 0, dense::Matrix::identity(n_));
    std::vector<double> lower(m_), upper(m_);
    linear_ = curved_ = 0;
    for (std::int64_t step = model_.steps - 1; step >= 0; --step) {
      const Expansion& here = expansions_[step];
      gradient = here.gradient;
      hessian = here.hessian;
      algebra_.multiply(gradient, slope, here.jacobian, kAdd);
      algebra_.multiply(scratch, curvature, here.jacobian);
      algebra_.multiply(hessian, here.jacobian, scratch,
                        {.add = true, .transpose_left = true, .symmetric = true});

      dense::Matrix damped = hessian.block(n_, n_, m_, m_);
      for (std::int64_t i = 0; i < m_; ++i) {
        // In proportion to the curvature, or without any to the slope, so that units do not matter.
        const double control = plan_.controls[step * m_ + i];
        const double size = std::abs(damped(i, i)) +
                            1e-3 * std::abs(gradient(0, n_ + i)) / std::max(1.0, std::abs(control));
        damped(i, i) += damping * (size == 0 ? 1 : size);
        lower[i] = model_.lower[n_ + i] - control;
        upper[i] = model_.upper[n_ + i] - control;
      }
      const std::span change(offset.row(0) + n_, m_);
      failed_step_ = step;
      if (!limited_.minimise(damped, gradient.row(0) + n_, lower, upper, change)) return false;
      dense::Matrix gain = hessian.block(n_, 0, m_, n_);
      limited_.respond(gain);
      gain.copy_to(&plan_.gain[step * m_ * n_]);
      std::ranges::copy(change, &change_[step * m_]);
      response.set_block(n_, 0, gain, -1);

      algebra_.multiply(scratch, offset, hessian);
      linear_ += std::transform_reduce(change.begin(), change.end(), gradient.row(0) + n_, 0.0);
      curved_ += std::transform_reduce(change.begin(), change.end(), scratch.row(0) + n_, 0.0) / 2;
      gradient.add(scratch);
      algebra_.multiply(slope, gradient, response);
      algebra_.multiply(scratch, hessian, response);
      algebra_.multiply(curvature, response, scratch, {.transpose_left = true, .symmetric = true});
      monitor_.count_work((n_ + m_) * (n_ + m_) * n_);
    }
    return std::isfinite(linear_ + curved_ + curvature.norm());
  }

  bool try_share(double share, double least_gain) {
    monitor_.poll();
    follow_plan(model_, start_, plan_, change_, share, true, trial_);
    if (!(plan_.cost - trial_.cost > least_gain)) return false;
    adopt_trial();
    return true;
  }

  bool search_along_step() {
    for (int halvings = 0; halvings < 10; ++halvings) {
      const double share = std::ldexp(1, -halvings);
      if (try_share(share, std::max(0.0, -0.1 * share * (linear_ + share * curved_)))) return true;
    }
    return false;
  }

  /// A pendulum that hangs still has no slope to follow, but the cost curves down from there. This
  /// pushes each control at the step where it does, and lets the later feedback answer.
  bool leave_saddle() {
    const std::vector<double> damped_gain = plan_.gain;
    if (solve_backward(0)) return false;
    for (std::int64_t at = failed_step_ * m_; at < (failed_step_ + 1) * m_; ++at) {
      std::ranges::fill(change_, 0);
      change_[at] = std::max(1.0, std::abs(plan_.controls[at]));
      for (const double share : {1.0, -1.0, 0.1, -0.1, 0.01, -0.01, 0.001, -0.001}) {
        if (try_share(share, tolerance())) return true;
      }
    }
    plan_.gain = damped_gain;
    return false;
  }

  NonlinearModel model_;
  std::span<const double> start_;
  const control::IlqrOptions& options_;
  SolveOptions watched_;
  detail::Monitor monitor_;
  dense::Algebra algebra_;
  LimitedStep limited_;
  std::int64_t n_;
  std::int64_t m_;
  IlqrSolution plan_;
  IlqrSolution trial_;
  std::vector<Expansion> expansions_;
  std::vector<double> change_;
  /// A share s of the change should alter the cost by s linear + s^2 curved.
  double linear_ = 0;
  double curved_ = 0;
  double damping_ = 0;
  std::int64_t failed_step_ = 0;
};

}  // namespace
}  // namespace bellmanite::quadratic

namespace bellmanite::control {

IlqrSolution ilqr(const IlqrProblem& problem, const IlqrOptions& options) {
  return quadratic::Planner(problem, options).run();
}

Trajectory simulate(const IlqrProblem& problem, const IlqrSolution& plan) {
  const quadratic::NonlinearModel model(problem);
  const std::int64_t rows = model.steps + 1;
  if (std::ssize(plan.states) != rows * model.states ||
      std::ssize(plan.controls) != model.steps * model.controls ||
      std::ssize(plan.gain) != model.steps * model.controls * model.states) {
    detail::refuse("the plan is not for {} steps of {} states and {} controls", model.steps,
                   model.states, model.controls);
  }
  IlqrSolution followed;
  quadratic::follow_plan(model, problem.start, plan, {}, 0, false, followed);
  Trajectory run;
  run.times.resize(rows);
  std::iota(run.times.begin(), run.times.end(), 0.0);
  run.states = std::move(followed.states);
  run.controls = std::move(followed.controls);
  run.controls.resize(rows * model.controls);
  run.total = followed.cost;
  return run;
}

}  // namespace bellmanite::control

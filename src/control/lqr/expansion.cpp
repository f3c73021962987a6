#include "control/lqr/expansion.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite::quadratic {

NonlinearModel::NonlinearModel(const control::IlqrProblem& problem)
    : states(std::ssize(problem.start)),
      controls(problem.num_controls),
      steps(problem.horizon),
      problem_(problem) {
  using detail::refuse;
  if (states < 1) refuse("start is empty; there must be at least one state");
  for (const double entry : problem.start) {
    if (!std::isfinite(entry)) refuse("start has an entry that is {}", entry);
  }
  if (controls < 1) refuse("num_controls is {}; there must be at least one", controls);
  if (steps < 1) refuse("horizon is {}; it must be at least 1", steps);
  if (!problem.dynamics || !problem.cost) refuse("the problem needs its dynamics and its cost");
  if (problem.terminal_derivatives && !problem.terminal_cost) {
    refuse("terminal_derivatives needs terminal_cost");
  }
  const double size = static_cast<double>(states) + static_cast<double>(controls) + dense::kLine;
  detail::require_memory(static_cast<double>(steps) * 3 * size * size * sizeof(double),
                         "the derivatives at every step");
  const auto limits = [&](const char* name, const std::vector<double>& given, double none) {
    if (!given.empty() && std::ssize(given) != controls) {
      refuse("{} has {} entries, for {} controls", name, given.size(), controls);
    }
    std::vector<double> all(states + controls, none);
    std::ranges::copy(given, all.begin() + states);
    return all;
  };
  lower = limits("low", problem.low, -HUGE_VAL);
  upper = limits("high", problem.high, HUGE_VAL);
  for (std::int64_t i = states; i < states + controls; ++i) {
    if (!(lower[i] <= upper[i] && lower[i] < HUGE_VAL && upper[i] > -HUGE_VAL)) {
      refuse("control {} has no value from {} to {}", i - states, lower[i], upper[i]);
    }
  }
}

void NonlinearModel::move(std::span<const double> point, std::int64_t step,
                          std::span<double> next) const {
  std::ranges::fill(next, 0);
  problem_.dynamics(point.first(states), point.subspan(states), step, next);
}

double NonlinearModel::cost(std::span<const double> point, std::int64_t step) const {
  if (step < steps) return problem_.cost(point.first(states), point.subspan(states), step);
  return problem_.terminal_cost ? problem_.terminal_cost(point) : 0;
}

void NonlinearModel::Batch::call(std::span<const double> point, std::int64_t step,
                                 std::span<double> result) {
  if (is_noting) {
    points.insert(points.end(), point.begin(), point.end());
    points.push_back(static_cast<double>(step));
    results.resize(results.size() + result.size());
  } else {
    std::copy_n(&results[replayed], result.size(), result.begin());
    replayed += result.size();
  }
}

void NonlinearModel::expand(const control::IlqrSolution& plan, detail::Monitor& monitor,
                            std::vector<Expansion>& out) {
  const std::int64_t size = states + controls;
  constexpr std::int64_t kNumbersInBatch = 1 << 17;
  const std::int64_t run = std::max<std::int64_t>(1, kNumbersInBatch / (size * size * size));
  std::vector<double> point(size);
  const auto point_at = [&](std::int64_t step) -> const std::vector<double>& {
    std::copy_n(&plan.states[step * states], states, point.begin());
    std::copy_n(&plan.controls[step * controls], controls, point.begin() + states);
    return point;
  };
  for (std::int64_t first = 0; first < steps; first += run) {
    const std::int64_t end = std::min(steps, first + run);
    const auto prepare = [&](Batch& batch, const auto& function, auto difference) {
      if (!function) return;
      batch = {.is_noting = true, .points = {}, .results = {}};
      for (std::int64_t step = first; step < end; ++step)
        (this->*difference)(point_at(step), step, out[step]);
      function(batch.points, batch.results);
      batch.is_noting = false;
    };
    if (!problem_.dynamics_derivatives)
      prepare(moves_, problem_.batch_dynamics, &NonlinearModel::difference_dynamics);
    if (!problem_.cost_derivatives)
      prepare(costs_, problem_.batch_cost, &NonlinearModel::difference_cost);
    for (std::int64_t step = first; step < end; ++step) {
      expand_at(point_at(step), step, out[step]);
      monitor.count_work(100 * size * size);
    }
  }
  expand_at(std::span(plan.states).last(states), steps, out[steps]);
}

void NonlinearModel::expand_at(std::span<const double> point, std::int64_t step, Expansion& out) {
  const std::int64_t size = std::ssize(point);
  const auto state = point.first(states);
  const auto control = point.subspan(states);
  if (step < steps) {
    if (problem_.dynamics_derivatives) {
      ahead_.assign(states * size, 0);
      problem_.dynamics_derivatives(state, control, step, ahead_);
      out.jacobian = {states, size, ahead_.data()};
    } else {
      difference_dynamics(point, step, out);
    }
    if (!std::isfinite(out.jacobian.norm())) refuse_at("a derivative of the dynamics", point, step);
  }
  if (step < steps ? !problem_.cost_derivatives : !problem_.terminal_derivatives) {
    difference_cost(point, step, out);
  } else {
    ahead_.assign(size, 0);
    behind_.assign(size * size, 0);
    if (step < steps) {
      problem_.cost_derivatives(state, control, step, ahead_, behind_);
    } else {
      problem_.terminal_derivatives(state, ahead_, behind_);
    }
    out.gradient = {1, size, ahead_.data()};
    out.hessian = {size, size, behind_.data()};
  }
  if (!std::isfinite(out.gradient.norm() + out.hessian.norm())) {
    refuse_at("a derivative of the cost", point, step);
  }
}

void NonlinearModel::difference_dynamics(std::span<const double> point, std::int64_t step,
                                         Expansion& out) {
  out.jacobian.reshape(states, std::ssize(point));
  moved_.assign(point.begin(), point.end());
  ahead_.resize(states);
  behind_.resize(states);
  const auto move_into = [&](std::span<double> next) {
    problem_.batch_dynamics ? moves_.call(moved_, step, next) : move(moved_, step, next);
  };
  for (std::int64_t j = 0; j < std::ssize(point); ++j) {
    const double width = 4e-6 * std::max(1.0, std::abs(point[j]));
    const double high = moved_[j] = std::min(point[j] + width, upper[j]);
    move_into(ahead_);
    const double low = moved_[j] = std::max(point[j] - width, lower[j]);
    move_into(behind_);
    moved_[j] = point[j];
    for (std::int64_t i = 0; i < states; ++i) {
      out.jacobian(i, j) = high > low ? (ahead_[i] - behind_[i]) / (high - low) : 0;
    }
  }
}

// The differences are taken about a centre that leaves room within the limits, and the Hessian
// carries the gradient from there to the point.
void NonlinearModel::difference_cost(std::span<const double> point, std::int64_t step,
                                     Expansion& out) {
  const std::int64_t size = std::ssize(point);
  out.gradient = dense::Matrix(1, size);
  out.hessian = dense::Matrix(size, size);
  widths_.resize(size);
  ahead_.resize(size);
  std::vector<double>& centre = behind_;
  centre.resize(size);
  for (std::int64_t i = 0; i < size; ++i) {
    widths_[i] = std::min(5e-5 * std::max(1.0, std::abs(point[i])), (upper[i] - lower[i]) / 2);
    centre[i] = std::min(std::max(point[i], lower[i] + widths_[i]), upper[i] - widths_[i]);
  }
  moved_ = centre;
  const auto shift = [&](std::int64_t i, double widths) {
    moved_[i] = std::clamp(centre[i] + widths * widths_[i], lower[i], upper[i]);
  };
  const auto moved_cost = [&] {
    if (!problem_.batch_cost || step == steps) return cost(moved_, step);
    double result = 0;
    costs_.call(moved_, step, {&result, 1});
    return result;
  };
  const double here = moved_cost();
  for (std::int64_t i = 0; i < size; ++i) {
    if (widths_[i] == 0) continue;
    shift(i, -1);
    const double before = moved_cost();
    shift(i, 1);
    ahead_[i] = moved_cost();
    out.gradient(0, i) = (ahead_[i] - before) / (2 * widths_[i]);
    out.hessian(i, i) = ((ahead_[i] - here) - (here - before)) / (widths_[i] * widths_[i]);
    for (std::int64_t j = 0; j < i; ++j) {
      if (widths_[j] == 0) continue;
      shift(j, 1);
      const double both = (moved_cost() - ahead_[i]) - (ahead_[j] - here);
      out.hessian(i, j) = out.hessian(j, i) = both / (widths_[i] * widths_[j]);
      shift(j, 0);
    }
    shift(i, 0);
  }
  for (std::int64_t j = states; j < size; ++j) {
    for (std::int64_t i = 0; i < size; ++i) {
      out.gradient(0, i) += out.hessian(i, j) * (point[j] - centre[j]);
    }
  }
}

void NonlinearModel::refuse_at(const char* what, std::span<const double> point,
                               std::int64_t step) const {
  detail::refuse("{} is not finite at step {}, state ({}), control ({})", what, step,
                 fmt::join(point.first(states), ", "), fmt::join(point.subspan(states), ", "));
}

}  // namespace bellmanite::quadratic

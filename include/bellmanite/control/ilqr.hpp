#pragma once

// Iterative LQR: a local minimum, over controls within limits, of
//
//     sum_t cost(x[t], u[t], t) + terminal_cost(x[steps]),   where x[t+1] = dynamics(x[t], u[t],
//     t).

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/control/trajectory.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::control {

struct IlqrProblem {
  using In = std::span<const double>;
  /// To be filled, row by row. It starts as zeros.
  using Out = std::span<double>;

  std::vector<double> start;
  std::int64_t num_controls = 1;
  std::int64_t horizon = 0;
  std::function<void(In state, In control, std::int64_t step, Out next)> dynamics;
  std::function<double(In state, In control, std::int64_t step)> cost;
  std::function<double(In state)> terminal_cost{};
  /// The limits of each control, which may be infinite. Empty means none. No function is called
  /// with a control beyond them.
  std::vector<double> low{};
  std::vector<double> high{};

  /// Derivatives by the state and then the control, as one vector. Any that is left out is taken by
  /// finite differences, with steps that suit variables of size 0.01 or more.
  std::function<void(In state, In control, std::int64_t step, Out jacobian)> dynamics_derivatives{};
  std::function<void(In state, In control, std::int64_t step, Out gradient, Out hessian)>
      cost_derivatives{};
  std::function<void(In state, Out gradient, Out hessian)> terminal_derivatives{};

  /// The dynamics and cost at many points at once, for where a call costs more than its arithmetic.
  /// Finite differences use them if they are set. A row of `points` is a state, a control and the
  /// step, and `results` has a row for each.
  std::function<void(In points, Out results)> batch_dynamics{};
  std::function<void(In points, Out results)> batch_cost{};
};

struct IlqrOptions {
  /// A row for each step, clipped to the limits. Empty means zeros.
  std::vector<double> initial_controls{};
  /// It ends when a full step promises to gain at most atol + rtol * |cost|.
  double rtol = 1e-10;
  double atol = 0;
  /// Reaching either limit returns quietly, with `converged` false.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};
  std::function<void(const Progress&)> progress{};
};

struct IlqrSolution {
  /// A row for each step, and in `states` one more.
  std::vector<double> states;
  std::vector<double> controls;
  /// A matrix for each step: near the plan, u = controls[t] - gain[t] (x - states[t]). A control
  /// that is held at a limit has a row of zeros.
  std::vector<double> gain;
  double cost = 0;
  /// The cost at first, and after each iteration. It only falls.
  std::vector<double> history;
  bool converged = false;
  std::int64_t iterations = 0;
};

/// Each iteration solves the LQR problem about the current plan, within the limits, and searches
/// along its step. That takes O(steps (n + m)^3) operations and, without derivatives, about
/// steps (n + m)^2 / 2 calls of the cost.
///
/// Throws InputError for bad input or a NaN, with its step, state and control; and
/// AccuracyErrorOf<IlqrSolution> if no step helps, or the cost does not stop falling.
IlqrSolution ilqr(const IlqrProblem& problem, const IlqrOptions& options = {});

/// Follows the plan from `problem.start` with its feedback, within the limits. The problem may be
/// another of the same sizes. The last row of controls is 0.
Trajectory simulate(const IlqrProblem& problem, const IlqrSolution& plan);

}  // namespace bellmanite::control

#pragma once

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Where a discounted solve stands just after a backup.
struct Situation {
  const Equation& equation;
  const SolveOptions& options;
  Change change;
  /// The backups so far, and those since the bound last improved.
  std::int64_t iterations;
  std::int64_t setbacks;
  /// The span of the residual that would end the solve, and the least that rounding allows.
  double goal;
  double floor;

  [[nodiscard]] double residual() const { return change.change_high - change.change_low; }
  /// Without terminal states, the bounds are blind to a constant in the values.
  [[nodiscard]] bool up_to_constant() const { return equation.model.terminal_states == 0; }
};

// A method is what happens to the values between two backups. Bounds and stopping are not its job.
void value_iteration_step(Operator& op, const Situation& situation);
void gauss_seidel_step(Operator& op, const Situation& situation);
void modified_policy_iteration_step(Operator& op, const Situation& situation);
void policy_iteration_step(Operator& op, const Situation& situation);
void inexact_policy_iteration_step(Operator& op, const Situation& situation);

}  // namespace bellmanite::detail

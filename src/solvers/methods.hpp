#pragma once

#include <functional>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Where a discounted solve stands just after a backup.
struct Situation {
  const EquationFacts& facts;
  const SolveOptions& options;
  Monitor& monitor;
  Change change;
  /// The backups so far.
  std::int64_t iterations;
  /// The span of the residual that would end the solve, and the least that rounding allows.
  double goal;
  double floor;

  /// Without a discount or an end, values only matter beside each other, and in-place sweeps would
  /// pull them apart.
  [[nodiscard]] bool may_sweep() const { return facts.discount < 1 || !up_to_constant(); }
  [[nodiscard]] double residual() const { return change.change_high - change.change_low; }
  /// Without terminal states, the bounds are blind to a constant in the values.
  [[nodiscard]] bool up_to_constant() const { return facts.terminal_states == 0; }
};

struct Steps {
  std::function<void(Operator&, const Situation&)> take;
  /// Whether it solves for policies' values, and so ends in few iterations.
  bool evaluates;
};

/// Refuses backward induction.
Steps steps_of(Method method);

// A method is what happens to the values between two backups. Bounds and stopping are not its job.
void value_iteration_step(Operator& op, const Situation& situation);
void gauss_seidel_step(Operator& op, const Situation& situation);
void modified_policy_iteration_step(Operator& op, const Situation& situation);
void policy_iteration_step(Operator& op, const Situation& situation);

/// Policy iteration that evaluates each policy only as far as pays. It would spread the news of a
/// distant goal by one state an iteration, so there it turns to ordered sweeps.
class InexactPolicyIteration {
 public:
  void operator()(Operator& op, const Situation& situation);

 private:
  enum class Phase : std::uint8_t { kOpening, kSweeping, kEvaluating };

  // Each takes the step, unless its phase is over.
  bool open(Operator& op, const Situation& situation);
  bool sweep(Operator& op, const Situation& situation);
  void evaluate(Operator& op, const Situation& situation);

  Phase phase_ = Phase::kOpening;
  /// In this phase.
  std::int64_t steps_ = 0;
  double first_residual_ = 0;
  double last_residual_ = 0;

  double settled_ = 0;
  double newly_settled_ = 0;

  double least_residual_ = 0;
  std::int64_t setbacks_ = 0;
  double last_changed_ = 0;
  std::int64_t slow_steps_ = 0;
};

}  // namespace bellmanite::detail

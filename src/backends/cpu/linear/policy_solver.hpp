#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/cpu/linear/iterations.hpp"
#include "backends/cpu/linear/multilevel.hpp"
#include "backends/cpu/linear/relaxation.hpp"
#include "backends/operator.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

/// Evaluates policies, on the rungs that strategy::Ladder picks. What it learns carries over from
/// one policy to the next, which is much like it.
class PolicySolver {
 public:
  PolicySolver(const Equation& equation, Context& context)
      : discount_(equation.safe_discount()),
        step_limit_(strategy::steps_for_one_policy(equation.discount)),
        context_(context),
        ladder_(equation.model.num_states()),
        iterations_(context) {}

  /// Operator::evaluate, for the policy with these rows.
  void correct(const Transitions& rows, const Evaluation& evaluation, std::span<double> values,
               std::span<double> backed_up);
  /// The next rows will be different ones.
  void forget_matrix();

 private:
  /// Works on the current rung until the goal is met or the rung is left.
  void climb(LinearSystem& system, double goal, std::span<const double> values);
  /// Says whether it kept within the budget.
  bool eliminate(LinearSystem& system, double budget);

  Preconditioner preconditioner(const Transitions& rows, std::span<const double> values);

  double discount_;
  std::int64_t step_limit_;
  std::int64_t steps_left_ = 0;
  Context& context_;
  strategy::Ladder ladder_;
  Iterations iterations_;
  Buffer<double> correction_;
  std::optional<Relaxation> relaxation_;
  std::optional<Multilevel> multilevel_;
  std::optional<Elimination> factors_;
  std::vector<StateIndex> elimination_order_;
};

}  // namespace bellmanite::detail

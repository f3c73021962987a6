#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/cpu/linear/incomplete_factors.hpp"
#include "backends/cpu/linear/iterations.hpp"
#include "backends/cpu/linear/multilevel.hpp"
#include "backends/cpu/linear/relaxation.hpp"
#include "backends/cpu/linear/single_sweeps.hpp"
#include "backends/operator.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

/// Evaluates policies, on the rungs that strategy::Ladder picks. What it learns carries over from
/// one policy to the next, which is much like it.
class PolicySolver {
 public:
  /// `rows_are_dear` if a policy's rows would be gathered for this solver alone.
  PolicySolver(const Equation& equation, Context& context, bool rows_are_dear = false)
      : model_(equation.model),
        coupling_(equation.coupling),
        discount_(equation.safe_discount()),
        coarse_discount_(equation.discount == 1 &&
                                 (coupling_ != nullptr ? coupling_->facts.terminal_states
                                                       : model_.terminal_states) == 0
                             ? strategy::kDiscountForAverages
                             : discount_),
        step_limit_(strategy::steps_for_one_policy(equation.discount)),
        context_(context),
        on_grid_(lies_on_grid(equation, context)),
        ladder_(coupling_ != nullptr ? strategy::Ladder::across_ranks(coupling_->facts.states,
                                                                      coupling_->mean_length)
                : on_grid_ ? strategy::Ladder::on_grid(model_.num_states(),
                                                       model_.transitions.mean_length())
                           : strategy::Ladder(model_.num_states(), model_.transitions.mean_length(),
                                              SingleSweeps::suits(model_), rows_are_dear)),
        iterations_(context),
        single_at_once_(rows_are_dear) {}

  /// Operator::evaluate, for the policy with these choices and rows.
  void correct(std::span<const std::int32_t> choices,
               const std::function<const Transitions&()>& rows, const Evaluation& evaluation,
               std::span<double> values, std::span<double> backed_up);
  /// The next rows will be different ones.
  void forget_matrix();
  /// Says that value has been found to travel far, as it does from a goal.
  void expect_drift() { ladder_.jump_to(strategy::Rung::kIncomplete); }

 private:
  static bool lies_on_grid(const Equation& equation, const Context& context);

  /// Works on the current rung until the goal is met or the rung is left.
  void climb(LinearSystem& system, double& goal, std::span<const double> values);
  /// In single precision it raises the goal to what that can reach.
  void sweep(LinearSystem& system, double& goal, const Stop& stop);
  // These two say whether they kept within the budget.
  bool factor(const Transitions& rows, double budget);
  bool eliminate(LinearSystem& system, double budget);
  /// vector = (I - discount P)^-1 vector, by the factors.
  void substitute(std::span<double> vector, std::span<double> scratch) const;

  Preconditioner preconditioner(const Transitions& rows, std::span<const double> values);

  const Model& model_;
  /// Across ranks, each preconditions its own block, and elimination is a preconditioner too.
  const Coupling* coupling_;
  double discount_;
  double coarse_discount_;
  std::int64_t step_limit_;
  std::int64_t steps_left_ = 0;
  Context& context_;
  bool on_grid_;
  /// On a grid, second visits diverge where the flow funnels into a thin curve, as it does on the
  /// way to a target. So they are not tried without a discount, and are given up if they stall.
  bool revisits_ = on_grid_ && discount_ < 1 - 1e-8;
  strategy::Ladder ladder_;
  Iterations iterations_;
  std::optional<SingleSweeps> single_;
  bool single_at_once_;
  /// The evaluations that have run out of sweeps in single precision.
  int cut_short_ = 0;
  /// Of the evaluation at hand, if it may use single precision.
  std::span<const std::int32_t> rough_choices_;
  Buffer<double> correction_;
  Buffer<double> reordered_;
  strategy::Rung prepared_for_ = strategy::Rung::kSweeps;
  std::optional<Relaxation> relaxation_;
  std::optional<IncompleteFactors> incomplete_;
  std::optional<Multilevel> multilevel_;
  std::optional<Elimination> factors_;
  std::vector<StateIndex> elimination_order_;
};

}  // namespace bellmanite::detail

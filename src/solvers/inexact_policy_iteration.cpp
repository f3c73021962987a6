#include "solvers/methods.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

void inexact_policy_iteration_step(Operator& op, const Situation& situation) {
  const Model& model = situation.equation.model;
  const bool one_policy = model.num_pairs() + model.terminal_states == model.num_states();
  const bool settled =
      one_policy || (situation.iterations > 1 && situation.change.policy_changes == 0);
  const double changed =
      situation.iterations == 1
          ? 1
          : static_cast<double>(situation.change.policy_changes) / model.num_states();
  const double wanted =
      settled ? 0 : strategy::forcing(changed, situation.setbacks) * situation.residual();
  op.evaluate({.residual = std::max({wanted, situation.goal / 2, situation.floor}),
               .up_to_constant = situation.up_to_constant()});
  if (!settled && strategy::crawling(situation.setbacks)) op.sweep_outward(2, {});
}

}  // namespace bellmanite::detail

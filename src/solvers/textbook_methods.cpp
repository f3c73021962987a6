#include "solvers/methods.hpp"

namespace bellmanite::detail {

void value_iteration_step(Operator& op, const Situation& /*situation*/) { op.accept(); }

void gauss_seidel_step(Operator& op, const Situation& /*situation*/) { op.sweep(); }

void modified_policy_iteration_step(Operator& op, const Situation& situation) {
  op.accept();
  for (int sweep = 0; sweep < situation.options.evaluation_sweeps; ++sweep) {
    if (situation.monitor.out_of_time()) return;
    op.policy_backup();
    op.accept();
  }
}

void policy_iteration_step(Operator& op, const Situation& situation) {
  op.evaluate({.residual = situation.floor,
               .up_to_constant = situation.up_to_constant() && !situation.options.trace,
               .direct = situation.options.method == Method::kDirect});
}

}  // namespace bellmanite::detail

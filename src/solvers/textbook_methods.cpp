#include "base/refuse.hpp"
#include "solvers/methods.hpp"

namespace bellmanite::detail {

void value_iteration_step(Operator& op, const Situation& /*situation*/) { op.accept(); }

void gauss_seidel_step(Operator& op, const Situation& situation) {
  situation.may_sweep() ? op.sweep() : op.accept();
}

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

Steps steps_of(Method method) {
  switch (method) {
    case Method::kValueIteration:
      return {value_iteration_step, false};
    case Method::kGaussSeidel:
      return {gauss_seidel_step, false};
    case Method::kModifiedPolicyIteration:
      return {modified_policy_iteration_step, false};
    case Method::kPolicyIteration:
    case Method::kDirect:
      return {policy_iteration_step, true};
    case Method::kAuto:
    case Method::kInexactPolicyIteration:
      return {InexactPolicyIteration(), true};
    default:
      refuse("the method {} needs a finite horizon", name_of(method));
  }
}

}  // namespace bellmanite::detail

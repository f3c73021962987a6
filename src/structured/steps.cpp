#include "structured/steps.hpp"

#include "base/refuse.hpp"
#include "strategy.hpp"
#include "structured/flat_guess.hpp"

namespace bellmanite::detail::structured {
namespace {

/// Inexact policy iteration where a policy's product may cost nearly as much as a backup, since it
/// goes through the same later stages. So backups go on for as long as they converge quickly.
class StagedIteration {
 public:
  explicit StagedIteration(StructuredOperator& op) : op_(&op), cycling_(!op.plan().cycle.empty()) {}

  void operator()(Operator& back_end, const Situation& situation) {
    const double reduction =
        situation.residual() / std::exchange(last_residual_, situation.residual());
    const double goal = std::max(situation.goal / 2, situation.floor);
    if (situation.facts.pairs == situation.facts.states) {
      back_end.evaluate({.residual = goal, .up_to_constant = true});
    } else if (cycling_ && &back_end == op_) {
      go_round(situation, goal);
    } else if (op_->mixes_slowly() && !std::exchange(expanded_, true) &&
               guess_by_expansion(op_->structure(), situation, op_->context(), back_end.values())) {
      least_residual_ = kInfinity;
    } else if (backups_pay(situation, reduction)) {
      back_end.accept();
    } else {
      evaluate(back_end, situation, goal);
    }
  }

 private:
  static constexpr double kQuick = 0.6;

  /// While the sweeps converge quickly, a backup between them would only cost time.
  void go_round(const Situation& situation, double goal) {
    op_->accept();
    for (double residual = kInfinity; !situation.monitor.out_of_time();) {
      const double earlier = std::exchange(residual, op_->sweep_round_cycle());
      if (residual <= goal || !(residual < kQuick * earlier)) break;
    }
    cycling_ = false;
  }

  bool backups_pay(const Situation& situation, double reduction) {
    // The first backups may be slow only because the policy is still taking shape.
    constexpr std::int64_t kFirstJudged = 5;
    const bool judged =
        situation.iterations >= kFirstJudged || situation.change.policy_changes == 0;
    const Plan& plan = op_->plan();
    const bool products_are_cheap = 4 * plan.policy_cost < plan.cost;
    evaluating_ = evaluating_ || products_are_cheap || (judged && !(reduction < kQuick));
    return !evaluating_;
  }

  void evaluate(Operator& back_end, const Situation& situation, double goal) {
    const double changed = situation.iterations == 1
                               ? 1
                               : static_cast<double>(situation.change.policy_changes) /
                                     static_cast<double>(situation.facts.states);
    const bool opening = strategy::still_opening(++evaluations_, changed);
    const bool fell = opening || situation.residual() < 0.9 * least_residual_;
    least_residual_ = opening ? kInfinity : fell ? situation.residual() : least_residual_;
    setbacks_ = fell ? 0 : setbacks_ + 1;
    const double products_in_backup = op_->plan().cost / op_->plan().policy_cost;
    back_end.evaluate(
        {.residual = std::max(strategy::forcing(changed, setbacks_) * situation.residual(), goal),
         .up_to_constant = true,
         .sweeps = opening ? static_cast<int>(std::clamp(2 * products_in_backup, 4.0, 24.0)) : 0});
  }

  StructuredOperator* op_;
  bool cycling_;
  bool evaluating_ = false;
  bool expanded_ = false;
  std::int64_t evaluations_ = 0;
  std::int64_t setbacks_ = 0;
  double last_residual_ = kInfinity;
  double least_residual_ = kInfinity;
};

}  // namespace

Steps structured_steps(Method method, StructuredOperator& op) {
  if (method == Method::kAuto || method == Method::kInexactPolicyIteration) {
    return {StagedIteration(op), true};
  }
  const bool chooses = op.choosing() != StructuredOperator::Choosing::kPolicy;
  if (method == Method::kGaussSeidel && (op.plan().cycle.empty() || !chooses)) {
    refuse(
        "on a structured model, gauss_seidel only solves, and needs a variable that goes round a "
        "cycle, as a weekday does");
  }
  return steps_of(method);
}

}  // namespace bellmanite::detail::structured

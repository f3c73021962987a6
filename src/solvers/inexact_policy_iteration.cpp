#include <algorithm>
#include <vector>

#include "solvers/methods.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// The share of states whose residual is the same, and below the largest: those that have had no
/// news of anything better yet. From a sample.
double plateau_share(Operator& op, const Situation& situation) {
  constexpr int kSamples = 61;
  std::vector<double> residuals = op.sample_residuals(kSamples);
  if (residuals.empty()) return 0;
  const auto middle = residuals.begin() + std::ssize(residuals) / 2;
  std::ranges::nth_element(residuals, middle);
  // The sweeps before may have been in single precision.
  const double noise = 1e-5 * situation.residual();
  if (situation.change.change_high <= *middle + noise) return 0;
  const auto on_plateau = [&](double residual) { return std::abs(residual - *middle) <= noise; };
  return static_cast<double>(std::ranges::count_if(residuals, on_plateau)) /
         static_cast<double>(residuals.size());
}

/// The share of states whose action has just changed.
double changed_share(const Situation& situation) {
  if (situation.iterations == 1) return 1;
  return static_cast<double>(situation.change.policy_changes) /
         static_cast<double>(situation.facts.states);
}

double residual_to_reach(double forcing, const Situation& situation, std::int64_t setbacks = 0) {
  return std::max({forcing * situation.residual(),
                   strategy::share_of_goal(setbacks) * situation.goal, situation.floor});
}

}  // namespace

bool InexactPolicyIteration::open(Operator& op, const Situation& situation) {
  const EquationFacts& facts = situation.facts;
  if (situation.iterations == 1) first_residual_ = situation.residual();
  const bool on_plateau =
      situation.may_sweep() && situation.iterations > 1 &&
      situation.iterations <= strategy::kPlateauIteration &&
      strategy::is_plateau(plateau_share(op, situation), situation.residual() / first_residual_);
  if (on_plateau && situation.iterations == strategy::kPlateauIteration) {
    op.march();
    phase_ = Phase::kSweeping;
    return sweep(op, situation);
  }
  const double changed = changed_share(situation);
  if (!on_plateau && !strategy::still_opening(situation.iterations, changed)) return false;
  const double actions = static_cast<double>(facts.pairs) / static_cast<double>(facts.states);
  op.evaluate({.residual = residual_to_reach(strategy::forcing(changed, 0), situation),
               .up_to_constant = situation.up_to_constant(),
               .rough = true,
               .sweeps = strategy::opening_sweeps(actions)});
  return true;
}

bool InexactPolicyIteration::sweep(Operator& op, const Situation& situation) {
  if (strategy::policy_is_worth_solving(steps_, changed_share(situation), settled_)) return false;
  if (!strategy::sweeps_pay(steps_++, settled_, newly_settled_,
                            situation.residual() / last_residual_))
    return false;
  const double settled =
      op.sweep_outward({.sweeps = strategy::kSweepsInRound,
                        .negligible = std::max(situation.goal / 16, situation.floor)});
  newly_settled_ = settled - std::exchange(settled_, settled);
  return true;
}

void InexactPolicyIteration::evaluate(Operator& op, const Situation& situation) {
  // A policy that a few slow sweeps have left alone may be far from final.
  const bool untested = steps_ == 0 && situation.residual() > last_residual_ / 2;
  const double changed = untested ? 1 : changed_share(situation);
  // The first real evaluation moves the values far, so progress is counted from the second.
  const bool fell = steps_++ <= 1 || situation.residual() < 0.9 * least_residual_;
  least_residual_ = fell ? situation.residual() : least_residual_;
  setbacks_ = fell ? 0 : setbacks_ + 1;
  slow_steps_ +=
      static_cast<std::int64_t>(steps_ > 2 && strategy::is_slow_step(changed, last_changed_));
  last_changed_ = changed;

  const bool crawling = situation.may_sweep() && changed > 0 && strategy::crawling(slow_steps_);
  op.evaluate(
      {.residual = residual_to_reach(strategy::forcing(changed, setbacks_), situation, setbacks_),
       .up_to_constant = situation.up_to_constant() && !crawling,
       .rough = true});
  if (crawling) op.sweep_outward({.sweeps = strategy::kSweepsWhenCrawling});
}

void InexactPolicyIteration::operator()(Operator& op, const Situation& situation) {
  const EquationFacts& facts = situation.facts;
  if (facts.pairs + facts.terminal_states == facts.states) {
    // There is only one policy.
    return op.evaluate({.residual = residual_to_reach(0, situation),
                        .up_to_constant = situation.up_to_constant(),
                        .rough = true});
  }
  const bool done = (phase_ == Phase::kOpening && open(op, situation)) ||
                    (phase_ == Phase::kSweeping && sweep(op, situation));
  if (!done) {
    if (std::exchange(phase_, Phase::kEvaluating) != Phase::kEvaluating) steps_ = 0;
    evaluate(op, situation);
  }
  last_residual_ = situation.residual();
}

}  // namespace bellmanite::detail

// The questions that a solution answers.

#include "bellmanite/solution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "solvers/checks.hpp"
#include "solvers/stages.hpp"

namespace bellmanite {
namespace {

using detail::refuse;

/// Checks a step. A finite horizon has values, but no decisions, at its very end.
void check_step(const Solution& solution, std::int64_t step, bool needs_decision) {
  const auto* finite = std::get_if<FiniteHorizon>(&solution.criterion);
  if (step < 0) refuse("there is no step {}", step);
  if (finite != nullptr && step >= finite->horizon + (needs_decision ? 0 : 1)) {
    refuse("there is no step {} in a horizon of {}, whose first step is 0", step, finite->horizon);
  }
}

/// One decision of a solved problem, and the values that follow it.
class Decision {
 public:
  Decision(const Solution& solution, std::int64_t step) : solution_(solution), step_(step) {
    check_step(solution, step, true);
  }

  [[nodiscard]] const Mdp& mdp() const { return detail::model_at(solution_, step_); }
  [[nodiscard]] std::span<const double> own_rewards() const {
    return detail::rewards_at(solution_, step_);
  }

  [[nodiscard]] detail::Equation equation() const {
    const double discount =
        std::visit([](const auto& criterion) { return criterion.discount; }, solution_.criterion);
    if (!own_rewards().empty()) return {mdp().model(), own_rewards(), {}, 1, discount};
    const detail::Reward& reward = mdp().model().reward(solution_.reward);
    return {mdp().model(), reward.expected, reward.facts, 1, discount};
  }

  [[nodiscard]] std::span<const double> next_values() const {
    if (!finite()) return solution_.values;
    const std::size_t size = solution_.values.size();
    return std::span(solution_.values_by_step).subspan((step_ + 1) * size, size);
  }

  [[nodiscard]] double next_error(StateIndex state) const {
    if (!finite()) {
      return std::max(solution_.upper[state] - solution_.values[state],
                      solution_.values[state] - solution_.lower[state]);
    }
    const std::vector<double>& errors = solution_.errors_by_step;
    const bool by_state = errors.size() == solution_.values_by_step.size();
    return errors.at(by_state ? (step_ + 1) * solution_.values.size() + state : step_ + 1);
  }

 private:
  [[nodiscard]] bool finite() const {
    return std::holds_alternative<FiniteHorizon>(solution_.criterion);
  }

  const Solution& solution_;
  std::int64_t step_;
};

double value_at(const Solution& solution, StateIndex state, std::int64_t step) {
  check_step(solution, step, false);
  if (step == 0 || solution.values_by_step.empty()) return solution.values[state];
  return solution.values_by_step[step * solution.values.size() + state];
}

}  // namespace

std::optional<double> Solution::initial_value() const {
  if (mdp.start().empty()) return std::nullopt;
  return std::inner_product(values.begin(), values.end(), mdp.start().begin(), 0.0);
}

std::vector<double> Solution::q(std::int64_t step) const {
  const Decision decision(*this, step);
  const SolveOptions options;
  detail::Context context(options);
  const auto op = detail::make_operator(decision.equation(), context);
  std::ranges::copy(decision.next_values(), op->values().begin());
  std::vector<double> found = detail::result_vector<double>(decision.mdp().num_pairs());
  op->q_values(found);
  op->confirm_model();
  return found;
}

double Solution::value(const Label& state, std::int64_t step) const {
  return value_at(*this, mdp.state_index(state), step);
}

std::optional<Label> Solution::action(const Label& state, std::int64_t step) const {
  check_step(*this, step, true);
  const std::int64_t block = values_by_step.empty() ? 0 : step * mdp.num_states();
  const ActionIndex chosen = policy[block + mdp.state_index(state)];
  if (chosen == kNoAction) return std::nullopt;
  return mdp.actions()[chosen];
}

std::vector<Label> Solution::optimal_actions(const Label& state, std::int64_t step) const {
  std::vector<Explanation::Action> actions = explain(state, step).actions;
  std::ranges::sort(actions, {}, &Explanation::Action::action);
  std::vector<Label> found;
  for (const Explanation::Action& entry : actions) {
    if (entry.optimal) found.push_back(mdp.actions()[entry.action]);
  }
  return found;
}

Explanation Solution::explain(const Label& state, std::int64_t step) const {
  return explain_at(mdp.state_index(state), step);
}

Explanation Solution::explain_at(StateIndex state, std::int64_t step) const {
  const Decision decision(*this, step);
  const detail::Equation equation = decision.equation();
  const PairRange pairs = decision.mdp().pairs_of(state);
  const double sign = minimize ? -1 : 1;
  const bool own_rewards = !decision.own_rewards().empty();
  Explanation explanation{.state = state, .value = value_at(*this, state, step), .actions = {}};
  std::vector<double> hopes;
  double assured = -detail::kInfinity;
  double best = -detail::kInfinity;
  for (PairIndex pair = pairs.begin; pair < pairs.end; ++pair) {
    if (std::isinf(equation.rewards[pair])) continue;
    Explanation::Action& entry = explanation.actions.emplace_back();
    entry.action = equation.model.action_at(state, pair - pairs.begin);
    double future = 0;
    double doubt = 0;
    double magnitude = std::abs(equation.rewards[pair]);
    for (const Branch& branch : decision.mdp().branches(pair, own_rewards ? "" : reward)) {
      const double paid = own_rewards ? equation.rewards[pair] : branch.reward;
      const double later = equation.discount * decision.next_values()[branch.next_state];
      entry.outcomes.push_back({branch.next_state, branch.probability, paid, later,
                                branch.probability * (paid + later)});
      future += branch.probability * later;
      magnitude += branch.probability * std::abs(later);
      doubt += branch.probability * equation.discount * decision.next_error(branch.next_state);
    }
    entry.q = equation.rewards[pair] + future;
    const double terms = static_cast<double>(entry.outcomes.size()) * detail::kRoundoff;
    doubt +=
        2 * (equation.rounding() + terms) * (magnitude + doubt) + equation.facts.absolute_error;
    hopes.push_back(sign * entry.q + doubt);
    assured = std::max(assured, sign * entry.q - doubt);
    best = std::max(best, sign * entry.q);
  }
  for (std::size_t i = 0; i < hopes.size(); ++i) {
    explanation.actions[i].gap = best - sign * explanation.actions[i].q;
    explanation.actions[i].optimal = hopes[i] >= assured;
  }
  std::ranges::stable_sort(explanation.actions, {}, &Explanation::Action::gap);
  return explanation;
}

}  // namespace bellmanite

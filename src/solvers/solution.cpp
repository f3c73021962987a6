// The questions that a solution answers.

#include "bellmanite/solution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "solvers/checks.hpp"
#include "solvers/stages.hpp"
#include "solvers/timing.hpp"

namespace bellmanite {
namespace {

using detail::horizon_of;
using detail::refuse;

/// Checks a step. A finite horizon has values, but no decisions, at its very end.
void check_step(const Solution& solution, std::int64_t step, bool needs_decision) {
  const std::optional<std::int64_t> horizon = horizon_of(solution);
  if (step < 0) refuse("there is no step {}", step);
  if (horizon && step >= *horizon + (needs_decision ? 0 : 1)) {
    refuse("there is no step {} in a horizon of {}, whose first step is 0", step, *horizon);
  }
}

/// A solution's sets and a model's are sorted.
bool is_member(const Mdp& mdp, const StateSet& set, StateIndex state) {
  if (const auto* states = std::get_if<std::vector<StateIndex>>(&set))
    return std::ranges::binary_search(*states, state);
  const auto& name = std::get<std::string>(set);
  const auto found = mdp.state_sets().find(name);
  return found == mdp.state_sets().end() ? mdp.states().find(name) == state
                                         : std::ranges::binary_search(found->second, state);
}

/// One decision of a solved problem, and the values that follow it.
class Decision {
 public:
  /// An action's Q, with how far the true one may be from it.
  struct Appraisal {
    Explanation::Action action;
    double doubt = 0;
    /// For an average, whether it leads to a worse gain, which no Q makes up for.
    bool loses_gain = false;
  };

  Decision(const Solution& solution, std::int64_t step) : solution_(solution), step_(step) {
    check_step(solution, step, true);
  }

  [[nodiscard]] const Mdp& mdp() const { return detail::model_at(solution_, step_); }
  [[nodiscard]] bool ends_in(StateIndex state) const {
    const auto holds = [&](const StateSet& set) { return is_member(mdp(), set, state); };
    if (const auto* total = std::get_if<Total>(&solution_.criterion))
      return total->until && holds(*total->until);
    const auto* reach = std::get_if<Reach>(&solution_.criterion);
    return reach != nullptr && (holds(reach->target) || (reach->avoid && holds(*reach->avoid)));
  }

  /// Whether Q is the operator's: one discount, the rewards as they are, and finite values.
  [[nodiscard]] bool is_plain() const {
    const auto* discounted = std::get_if<Discounted>(&solution_.criterion);
    if (discounted == nullptr) return is<FiniteHorizon>();
    return discounted->discount < 1 && discounted->pair_discounts.empty() &&
           solution_.mdp.durations().empty();
  }

  [[nodiscard]] detail::Equation equation() const {
    const double discount = is_plain() ? detail::PairTiming(solution_, 0).discount : 1;
    if (!own_rewards().empty()) return {mdp().model(), own_rewards(), {}, 1, discount};
    const detail::Reward& reward = mdp().model().reward(solution_.reward);
    return {mdp().model(), reward.expected, reward.facts, 1, discount};
  }

  [[nodiscard]] std::span<const double> next_values() const {
    if (is<Average>()) return solution_.bias;
    if (!horizon_of(solution_)) return solution_.values;
    const std::size_t size = solution_.values.size();
    return std::span(solution_.values_by_step).subspan((step_ + 1) * size, size);
  }

  [[nodiscard]] Appraisal appraise(StateIndex state, PairIndex pair) const {
    const detail::Equation terms = equation();
    const detail::PairTiming timing(solution_, pair);
    const double discount = timing.discount;
    const double weight = is<Reach>() ? 0 : timing.discounts_rewards ? discount : 1;
    const double charge = is<Average>() ? solution_.values[state] * timing.duration : 0;
    Appraisal found;
    found.action.action = terms.model.action_at(state, pair - terms.model.first_pair[state]);
    double future = 0;
    double magnitude = std::abs(weight * terms.rewards[pair]);
    double gain = 0;
    const std::vector<Branch> branches =
        mdp().branches(pair, own_rewards().empty() ? solution_.reward : "");
    found.action.outcomes.reserve(branches.size());
    for (const Branch& branch : branches) {
      const double paid =
          weight * (own_rewards().empty() ? branch.reward : terms.rewards[pair]) + 0.0;
      const double later = discount == 0 ? 0 : discount * next_values()[branch.next_state] - charge;
      found.action.outcomes.push_back({branch.next_state, branch.probability, paid, later,
                                       branch.probability * (paid + later)});
      future += branch.probability * later;
      magnitude += branch.probability * (std::abs(later) + std::abs(charge));
      found.doubt += branch.probability * discount * next_error(branch.next_state);
      if (is<Average>())
        gain += branch.probability *
                (solution_.minimize ? solution_.lower : solution_.upper)[branch.next_state];
    }
    found.action.q = weight * terms.rewards[pair] + future;
    const double rounding =
        2 * (terms.rounding() + timing.error +
             static_cast<double>(found.action.outcomes.size()) * detail::kRoundoff);
    found.doubt = std::isinf(magnitude) ? 0
                                        : found.doubt + rounding * (magnitude + found.doubt) +
                                              terms.facts.absolute_error;
    if (is<Average>()) {
      const double margin = rounding * std::abs(gain);
      found.loses_gain = solution_.minimize ? gain - margin > solution_.upper[state]
                                            : gain + margin < solution_.lower[state];
    }
    return found;
  }

 private:
  template <typename Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(solution_.criterion);
  }
  [[nodiscard]] std::span<const double> own_rewards() const {
    return detail::rewards_at(solution_, step_);
  }

  /// The bias has no bounds of its own, so the gain's stand in for them.
  [[nodiscard]] double next_error(StateIndex state) const {
    if (!horizon_of(solution_)) {
      if (solution_.lower[state] == solution_.upper[state]) return 0;
      return std::max(solution_.upper[state] - solution_.values[state],
                      solution_.values[state] - solution_.lower[state]);
    }
    const std::vector<double>& errors = solution_.errors_by_step;
    const bool by_state = errors.size() == solution_.values_by_step.size();
    return errors.at(by_state ? (step_ + 1) * solution_.values.size() + state : step_ + 1);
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

Solution::Solution(Mdp model, Criterion solved)
    : SolutionBase(std::move(solved)), mdp(std::move(model)) {
  const auto sort = [](StateSet& set) {
    if (auto* states = std::get_if<std::vector<StateIndex>>(&set)) std::ranges::sort(*states);
  };
  if (auto* total = std::get_if<Total>(&criterion); total != nullptr && total->until)
    sort(*total->until);
  if (auto* reach = std::get_if<Reach>(&criterion)) {
    sort(reach->target);
    if (reach->avoid) sort(*reach->avoid);
  }
}

std::optional<double> Solution::initial_value() const {
  if (mdp.start().empty()) return std::nullopt;
  // A state that cannot be the start counts for nothing, even if its value is infinite.
  return std::inner_product(
      values.begin(), values.end(), mdp.start().begin(), 0.0, std::plus(),
      [](double value, double weight) { return weight == 0 ? 0 : value * weight; });
}

std::vector<double> Solution::q(std::int64_t step) const {
  const Decision decision(*this, step);
  std::vector<double> found = detail::result_vector<double>(decision.mdp().num_pairs());
  if (!decision.is_plain()) {
    const std::span<const double> rewards = decision.equation().rewards;
    for (StateIndex state = 0; state < mdp.num_states(); ++state) {
      const PairRange pairs = mdp.pairs_of(state);
      for (PairIndex pair = pairs.begin; pair < pairs.end; ++pair) {
        found[pair] = std::isinf(rewards[pair])
                          ? (minimize ? detail::kInfinity : -detail::kInfinity)
                      : decision.ends_in(state) ? values[state]
                                                : decision.appraise(state, pair).action.q;
      }
    }
    return found;
  }
  const SolveOptions options;
  detail::Context context(options);
  const auto op = detail::make_operator(decision.equation(), context);
  std::ranges::copy(decision.next_values(), op->values().begin());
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
  const PairRange pairs = decision.mdp().pairs_of(state);
  const double sign = minimize ? -1 : 1;
  Explanation explanation{.state = state, .value = value_at(*this, state, step), .actions = {}};
  std::vector<Decision::Appraisal> appraisals;
  double assured = -detail::kInfinity;
  double best = -detail::kInfinity;
  const std::span<const double> rewards = decision.equation().rewards;
  const PairIndex end = decision.ends_in(state) ? pairs.begin : pairs.end;
  appraisals.reserve(end - pairs.begin);
  explanation.actions.reserve(end - pairs.begin);
  for (PairIndex pair = pairs.begin; pair < end; ++pair) {
    if (std::isinf(rewards[pair])) continue;
    const Decision::Appraisal& entry = appraisals.emplace_back(decision.appraise(state, pair));
    if (entry.loses_gain) continue;
    assured = std::max(assured, sign * entry.action.q - entry.doubt);
    best = std::max(best, sign * entry.action.q);
  }
  for (Decision::Appraisal& entry : appraisals) {
    const double q = sign * entry.action.q;
    const bool hopeless = entry.loses_gain || std::isnan(q);
    entry.action.gap = hopeless ? detail::kInfinity : q == best ? 0 : best - q;
    entry.action.optimal = !hopeless && q + entry.doubt >= assured;
    explanation.actions.push_back(std::move(entry.action));
  }
  std::ranges::stable_sort(explanation.actions, {}, &Explanation::Action::gap);
  return explanation;
}

}  // namespace bellmanite

// The questions that a solution answers.

#include "bellmanite/solution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/cpu_operator.hpp"
#include "base/rounding.hpp"
#include "solvers/checks.hpp"
#include "solvers/decisions.hpp"
#include "solvers/stages.hpp"
#include "solvers/timing.hpp"

namespace bellmanite {
namespace {

using namespace detail;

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
  Decision(const Solution& solution, std::int64_t step) : solution_(solution), step_(step) {
    check_step(solution, step, true);
  }

  [[nodiscard]] const Mdp& mdp() const { return model_at(solution_, step_); }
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

  [[nodiscard]] Equation equation() const {
    const double discount = is_plain() ? PairTiming(solution_, 0).discount : 1;
    if (!own_rewards().empty()) return {mdp().model(), own_rewards(), {}, 1, discount};
    const Reward& reward = mdp().model().reward(solution_.reward);
    return {mdp().model(), reward.expected, reward.facts, 1, discount};
  }

  [[nodiscard]] Appraisal appraise(StateIndex state, PairIndex pair) const {
    const Equation terms = equation();
    const PairTiming timing(solution_, pair);
    const double discount = timing.discount;
    const double weight = is<Reach>() ? 0 : timing.discounts_rewards ? discount : 1;
    const double charge = is<Average>() ? solution_.values[state] * timing.duration : 0;
    const std::span<const double> next_values = values_after(solution_, step_);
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
      const double later = discount == 0 ? 0 : discount * next_values[branch.next_state] - charge;
      found.action.outcomes.push_back({branch.next_state, branch.probability, paid, later,
                                       branch.probability * (paid + later)});
      future += branch.probability * later;
      magnitude += branch.probability * (std::abs(later) + std::abs(charge));
      found.doubt +=
          branch.probability * discount * error_after(solution_, step_, branch.next_state);
      if (is<Average>())
        gain += branch.probability *
                (solution_.minimize ? solution_.lower : solution_.upper)[branch.next_state];
    }
    found.action.q = weight * terms.rewards[pair] + future;
    const double rounding = 2 * (terms.rounding() + timing.error +
                                 static_cast<double>(found.action.outcomes.size()) * kRoundoff);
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
  [[nodiscard]] std::span<const double> own_rewards() const { return rewards_at(solution_, step_); }

  const Solution& solution_;
  std::int64_t step_;
};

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
  std::vector<double> found = result_vector<double>(decision.mdp().num_pairs());
  if (!decision.is_plain()) {
    const std::span<const double> rewards = decision.equation().rewards;
    for (StateIndex state = 0; state < mdp.num_states(); ++state) {
      const PairRange pairs = mdp.pairs_of(state);
      for (PairIndex pair = pairs.begin; pair < pairs.end; ++pair) {
        found[pair] = std::isinf(rewards[pair]) ? (minimize ? kInfinity : -kInfinity)
                      : decision.ends_in(state) ? values[state]
                                                : decision.appraise(state, pair).action.q;
      }
    }
    return found;
  }
  const SolveOptions options;
  Context context(options);
  const auto op = make_cpu_operator(decision.equation(), context);
  std::ranges::copy(values_after(*this, step), op->values().begin());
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
  std::vector<Appraisal> appraisals;
  const std::span<const double> rewards = decision.equation().rewards;
  const PairIndex end = decision.ends_in(state) ? pairs.begin : pairs.end;
  appraisals.reserve(end - pairs.begin);
  for (PairIndex pair = pairs.begin; pair < end; ++pair) {
    if (!std::isinf(rewards[pair])) appraisals.push_back(decision.appraise(state, pair));
  }
  return {state, value_at(*this, state, step), best_first(std::move(appraisals), minimize)};
}

}  // namespace bellmanite

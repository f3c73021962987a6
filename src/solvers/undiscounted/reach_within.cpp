// Reachability in a number of steps is a finite horizon on a model that stops.

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "model/derived.hpp"
#include "model/policy_model.hpp"
#include "solvers/backward_induction.hpp"
#include "solvers/undiscounted/questions.hpp"

namespace bellmanite::detail {
namespace {

/// Makes exact the probabilities that are 1, which the arithmetic gets only to within rounding.
/// When maximising, the policy takes the actions that make them so.
void settle_certainties(const Equation& equation, const Mask& stops, const Policy* policy,
                        Context& context, Solution& solution) {
  const Model& model = equation.model;
  const std::int64_t size = model.num_states();
  const bool needs_all = policy != nullptr || solution.minimize;
  Mask sure(size);
  std::ranges::transform(stops, sure.begin(), [](char stop) { return stop == kTarget; });
  for (std::int64_t step = std::ssize(solution.policy) / size - 1; step >= 0; --step) {
    const Mask later = sure;
    std::optional<PolicyView> view;
    if (policy != nullptr) {
      const std::int64_t block = PolicyView::block_size(model, *policy);
      view.emplace(model, *policy, PolicyView::size_of(*policy) == block ? 0 : step * block);
    }
    for (StateIndex state = 0; state < size; ++state) {
      double& value = solution.values_by_step[step * size + state];
      if (stops[state] != 0) continue;
      sure[state] = 0;
      if (value < 0.999) continue;
      bool all = true;
      const auto examine = [&](PairIndex pair, double /*weight*/) {
        bool certain = true;
        model.transitions.for_each(pair,
                                   [&](StateIndex next, double) { certain &= later[next] != 0; });
        all &= certain;
        if (!certain || std::exchange(sure[state], 1) != 0 || needs_all) return;
        solution.policy[step * size + state] =
            model.action_at(state, pair - model.first_pair[state]);
      };
      if (view) view->for_each(state, examine);
      for (PairIndex pair = model.first_pair[state]; !view && pair < model.first_pair[state + 1];
           ++pair) {
        if (!std::isinf(equation.rewards[pair])) examine(pair, 1);
      }
      if (needs_all && !all) sure[state] = 0;
      if (sure[state] != 0) value = 1;
      context.monitor.count_work(model.work(state));
    }
  }
  for (StateIndex state = 0; state < size; ++state) {
    if (sure[state] != 0)
      solution.values[state] = solution.lower[state] = solution.upper[state] = 1;
  }
}

}  // namespace

std::optional<std::string> answer_reach_within(const Equation& equation, const Policy* policy,
                                               const SolveOptions& options, Context& context,
                                               Solution& solution) {
  const std::int64_t steps = *std::get<Reach>(solution.criterion).within;
  if (steps < 0) refuse("within is {}; it must be 0 or more steps", steps);
  const Mask stops = stops_of(solution);
  Solution bounded(
      Mdp(std::make_shared<Model>(stopped_at(equation.model, stops, equation.rewards,
                                             -equation.sign * kInfinity, context.team))),
      FiniteHorizon(steps));
  bounded.minimize = solution.minimize;
  auto complaint = backward_induction(policy, options, context, bounded);
  bounded.mdp = solution.mdp;
  bounded.criterion = solution.criterion;
  bounded.reward = solution.reward;
  solution = std::move(bounded);
  for (auto* values :
       {&solution.values, &solution.lower, &solution.upper, &solution.values_by_step}) {
    for (std::size_t i = 0; i < values->size(); ++i) {
      (*values)[i] = stops[i % stops.size()] == kTarget ? 1 : std::clamp((*values)[i], 0.0, 1.0);
    }
  }
  settle_certainties(equation, stops, policy, context, solution);
  return complaint;
}

}  // namespace bellmanite::detail

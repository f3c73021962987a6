#include "solvers/undiscounted/questions.hpp"

#include <fmt/ranges.h>

#include "base/refuse.hpp"
#include "model/derived.hpp"
#include "solvers/checks.hpp"
#include "solvers/methods.hpp"
#include "solvers/undiscounted/average.hpp"
#include "solvers/undiscounted/total.hpp"

namespace bellmanite::detail {
namespace {

std::vector<StateIndex> members_of(const Model& model, const StateSet& set) {
  if (const auto* states = std::get_if<std::vector<StateIndex>>(&set)) return *states;
  const auto& name = std::get<std::string>(set);
  if (const auto found = model.state_sets.find(name); found != model.state_sets.end())
    return found->second;
  if (const auto state = model.states.find(name)) return {*state};
  std::vector<std::string_view> names;
  names.reserve(model.state_sets.size());
  for (const auto& entry : model.state_sets) names.push_back(entry.first);
  if (names.empty()) refuse("the model has no state, and no state set, named '{}'", name);
  refuse("the model has no state, and no state set, named '{}'; its sets are {}", name,
         fmt::join(names, ", "));
}

void mark(const Model& model, const StateSet& set, char kind, Mask& stops) {
  stops.resize(model.num_states());
  for (const StateIndex state : members_of(model, set)) {
    if (state < 0 || state >= model.num_states())
      refuse("state {} is not among the {} states", state, model.num_states());
    stops[state] = kind;
  }
}

void begin(const Equation& equation, const SolveOptions& options, Context& context,
           Solution& solution) {
  if (options.trace || !options.initial_values.empty() || !options.initial_policy.empty()) {
    refuse("a trace and a warm start need a discount below 1");
  }
  steps_of(options.method);
  // The graph must not be led astray, so shared rows are confirmed before as well as after.
  if (std::holds_alternative<Average>(solution.criterion)) return;
  equation.model.transitions.confirm(context.team);
}

/// Components may be solved in different ways, and the least exact of them names the whole.
Method method_that_ran(const SolveOptions& options, const Context& context) {
  const auto ran = [&](std::string_view technique) {
    return std::ranges::count(context.techniques, technique) > 0;
  };
  if (ran("iteration")) {
    return options.method == Method::kAuto ? Method::kInexactPolicyIteration : options.method;
  }
  return ran("optimistic sweeps") ? Method::kGaussSeidel : Method::kDirect;
}

std::optional<std::string> finish(const Equation& equation, std::span<const Interval> bounds,
                                  std::vector<std::int32_t> choices, Ending ending,
                                  const SolveOptions& options, Context& context,
                                  Solution& solution) {
  equation.model.transitions.confirm(context.team);
  solution.method = method_that_ran(options, context);
  solution.policy = std::move(choices);
  write_policy(equation.model, solution.policy, solution.policy, context.team);

  const RewardFacts& facts = equation.facts;
  double scale = facts.absolute_error / kRoundoff;
  if (equation.sign != 0 && facts.may_cancel()) {
    scale = std::max({scale, -facts.low, facts.high});
    for (const Interval value : bounds) {
      if (std::isfinite(value.magnitude())) scale = std::max({scale, value.low, -value.high});
    }
  }
  return deliver(to_enclosure(bounds), ending, scale, Tolerance(options),
                 places_in(solution.mdp.model()), context.team, solution);
}

}  // namespace

Mask stops_of(const Solution& solution) {
  const Model& model = solution.mdp.model();
  Mask stops;
  if (const auto* total = std::get_if<Total>(&solution.criterion);
      total != nullptr && total->until) {
    mark(model, *total->until, kTarget, stops);
  }
  if (const auto* reach = std::get_if<Reach>(&solution.criterion)) {
    if (reach->avoid) mark(model, *reach->avoid, kAvoided, stops);
    mark(model, reach->target, kTarget, stops);
  }
  return stops;
}

std::optional<std::string> answer_total(const Equation& equation, const Equation& unrestricted,
                                        const SolveOptions& options, Context& context,
                                        Solution& solution) {
  begin(equation, options, context, solution);
  const Mask stops = stops_of(solution);
  TotalProblem problem{.equation = equation, .stops = stops, .resumable = true};
  if (!stops.empty()) {
    const bool missing_is_negative = unrestricted.facts.low < 0 && unrestricted.facts.high <= 0;
    problem.endless = missing_is_negative == options.minimize ? Endless::kBest : Endless::kWorst;
  }
  const auto [least, most] =
      std::minmax({equation.sign * equation.facts.low, equation.sign * equation.facts.high});
  if (equation.facts.absolute_error == 0)
    problem.range = {least < 0 ? -kInfinity : 0, most > 0 ? kInfinity : 0};
  Totals totals = solve_total(problem, options, context);
  return finish(equation, totals.bounds, std::move(totals.choices), totals.ending, options, context,
                solution);
}

std::optional<std::string> answer_reach(const Equation& equation, const SolveOptions& options,
                                        Context& context, Solution& solution) {
  begin(equation, options, context, solution);
  const Mask stops = stops_of(solution);
  const double prize = options.minimize ? -1 : 1;
  std::vector<double> prizes(stops.size());
  std::ranges::transform(stops, prizes.begin(),
                         [&](char stop) { return stop == kTarget ? prize : 0; });
  const TotalProblem problem{.equation = {equation.model, equation.rewards, {}, 0, 1},
                             .stops = stops,
                             .stop_values = prizes,
                             .range = {std::min(prize, 0.0), std::max(prize, 0.0)},
                             .resumable = true};
  Totals totals = solve_total(problem, options, context);
  return finish(problem.equation, totals.bounds, std::move(totals.choices), totals.ending, options,
                context, solution);
}

std::optional<std::string> answer_average(const Equation& equation, const SolveOptions& options,
                                          Context& context, Solution& solution) {
  begin(equation, options, context, solution);
  Averages averages = solve_average(equation, options, context);
  solution.bias = std::move(averages.bias);
  for (double& bias : solution.bias) bias = equation.sign * bias + 0.0;
  auto complaint = finish(equation, averages.gains, std::move(averages.choices), averages.ending,
                          options, context, solution);
  solution.converged = solution.converged && averages.has_bias;
  return complaint;
}

}  // namespace bellmanite::detail

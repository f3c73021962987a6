#include "model/policy_model.hpp"
#include "solvers/bound_search.hpp"
#include "solvers/checks.hpp"
#include "solvers/methods.hpp"
#include "solvers/undiscounted/transient.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// Brings the operator's values near the solution, and says how to turn them into bounds. Nothing
/// if they will not come near.
std::optional<BoundSearch::Tactics> approach(const Equation& equation, Operator& op,
                                             const SolveOptions& options, bool tight,
                                             Context& context) {
  const Tolerance tolerance(options);
  const Steps steps = steps_of(options.method);
  const std::int64_t patience = steps.evaluates ? 60 : 100'000;
  bool sweeping = options.method == Method::kAuto;
  double last_residual = kInfinity;
  double least_residual = kInfinity;
  std::int64_t rounds = 0;
  std::int64_t taken = 0;
  std::ranges::fill(op.values(), 0);
  for (std::int64_t setbacks = 0; setbacks < patience && !context.monitor.at_limit();) {
    const Change change = op.backup();
    check_finite(change, op);
    ++context.monitor.progress.iterations;
    const double size = std::max({-change.after_low, change.after_high, kUnderflow});
    const double residual = std::max(-change.change_low, change.change_high);
    const double ample = std::min(tolerance.at(size) / size, 1e-3) * strategy::kSurplusInTolerance;
    const double surplus = std::max(tight ? 0 : ample, BoundSearch::least_surplus(equation));
    if (getenv("V"))
      printf("  n %d size %.2e res %.2e changes %ld sweeping %d t %.1f\n",
             equation.model.num_states(), size, residual, change.policy_changes, sweeping,
             context.monitor.seconds() * 1e3);
    if (residual <= surplus * size) {
      return BoundSearch::Tactics{
          .surplus = surplus, .in_order = true, .rounds_of_sweeps = sweeping ? 4 : 0};
    }
    setbacks =
        residual < 0.9 * least_residual ? 0 : setbacks + (change.policy_changes > 0 ? 1 : 10);
    least_residual = setbacks == 0 ? residual : least_residual;
    sweeping = sweeping && strategy::ordered_sweeps_pay(rounds++, residual / last_residual);
    last_residual = residual;
    if (sweeping) {
      context.note("ordered sweeps");
      op.sweep({.sweeps = strategy::kOrderedSweepsInRound});
      continue;
    }
    steps.take(op, {.equation = equation,
                    .options = options,
                    .change = change,
                    .iterations = ++taken,
                    .goal = surplus * size,
                    .floor = equation.rounding() * size / 8});
  }
  return std::nullopt;
}

}  // namespace

std::optional<Answer> solve_by_iteration(const Part& part, const SolveOptions& options, bool tight,
                                         Context& context) {
  const Model& model = part.model;
  const Equation most{model, std::span(part.high).first(model.num_pairs()), {}, 1, 1};
  std::unique_ptr<Operator> op = make_operator(most, context);
  const std::optional<BoundSearch::Tactics> tactics = approach(most, *op, options, tight, context);
  if (!tactics) return std::nullopt;
  std::vector<double> upper(op->values().begin(), op->values().end());
  if (!BoundSearch(most, *op, context, *tactics).find(+1, upper)) return std::nullopt;
  if (getenv("V"))
    printf("  upper it %ld t %.1f\n", context.monitor.progress.iterations,
           context.monitor.seconds() * 1e3);
  Answer answer{{}, {op->choices().begin(), op->choices().end()}};
  op.reset();

  // The lower bound is for that one policy. Its proof also shows that the policy gets to the sink.
  const Policy policy = answer.choices;
  const Model chain = follow(model, PolicyView(model, policy), part.low, {}, context.team);
  const Equation least = equation_for(chain, {}, false, 1);
  op = make_operator(least, context);
  std::vector<double> lower = upper;
  if (!BoundSearch(least, *op, context, *tactics).find(-1, lower)) return std::nullopt;
  if (getenv("V"))
    printf("  lower it %ld t %.1f\n", context.monitor.progress.iterations,
           context.monitor.seconds() * 1e3);
  answer.bounds.reserve(upper.size());
  for (std::size_t state = 0; state < upper.size(); ++state)
    answer.bounds.push_back({lower[state], upper[state]});
  return answer;
}

}  // namespace bellmanite::detail

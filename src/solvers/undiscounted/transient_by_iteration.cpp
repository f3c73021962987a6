#include "model/policy_model.hpp"
#include "solvers/bound_search.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/methods.hpp"
#include "solvers/undiscounted/transient.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// Brings the operator's values near the solution, and returns the surplus to seek bounds with.
/// Nothing if they will not come near.
std::optional<double> approach(Operator& op, std::span<const double> guess,
                               const SolveOptions& options, bool tight, Context& context) {
  const Tolerance tolerance(options);
  const Steps steps = steps_of(options.method);
  const std::int64_t patience = steps.evaluates ? 60 : 100'000;

  double least_residual = kInfinity;

  std::int64_t taken = 0;
  std::ranges::fill(op.values(), 0);
  std::ranges::copy(guess, op.values().begin());
  context.note("iteration");
  const SavedValues saved("total", op, context);
  for (std::int64_t setbacks = 0; setbacks < patience && !context.monitor.at_limit();) {
    const Change change = op.draft_backup();
    check_finite(change, op);
    ++context.monitor.progress.iterations;
    const double size = std::max({-change.after_low, change.after_high, kUnderflow});
    const double residual = std::max(-change.change_low, change.change_high);
    const double ample = std::min(tolerance.at(size) / size, 1e-3) * strategy::kSurplusInTolerance;
    const double surplus = std::max(tight ? 0 : ample, BoundSearch::least_surplus(op.facts()));
    context.monitor.progress.error_bound = residual;
    context.monitor.progress.target = surplus * size;
    if (residual <= surplus * size) {
      saved.save();
      return surplus;
    }
    setbacks =
        residual < 0.9 * least_residual ? 0 : setbacks + (change.policy_changes > 0 ? 1 : 10);
    least_residual = setbacks == 0 ? residual : least_residual;
    steps.take(op, {.facts = op.facts(),
                    .options = options,
                    .monitor = context.monitor,
                    .change = change,
                    .iterations = ++taken,
                    .goal = surplus * size,
                    .floor = op.facts().rounding * size / 8});
    saved.save_if_due();
  }
  if (context.monitor.at_limit()) saved.save();
  return std::nullopt;
}

}  // namespace

std::optional<Answer> solve_by_iteration(const Part& part, std::span<const double> guess,
                                         const SolveOptions& options, bool tight,
                                         Context& context) {
  const Model& model = part.model;
  const Equation most{model, std::span(part.high).first(model.num_pairs()), {}, 1, 1};
  std::unique_ptr<Operator> op = make_operator(most, context);
  const std::optional<double> surplus = approach(*op, guess, options, tight, context);
  if (!surplus) return std::nullopt;
  std::vector<double> upper(op->values().begin(), op->values().end());
  if (!BoundSearch(*op, context, *surplus).find(+1, upper)) return std::nullopt;
  Answer answer{{}, {op->choices().begin(), op->choices().end()}};
  op.reset();

  // The lower bound is for that one policy. Its proof also shows that the policy gets to the sink.
  const Policy policy = answer.choices;
  const Model chain = follow(model, PolicyView(model, policy), part.low, {}, context.team);
  const Equation least = equation_for(chain, {}, false, 1);
  op = make_operator(least, context);
  std::vector<double> lower = upper;
  if (!BoundSearch(*op, context, *surplus).find(-1, lower)) return std::nullopt;
  answer.bounds.reserve(upper.size());
  for (std::size_t state = 0; state < upper.size(); ++state)
    answer.bounds.push_back({lower[state], upper[state]});
  return answer;
}

}  // namespace bellmanite::detail

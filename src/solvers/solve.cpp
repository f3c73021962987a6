#include "bellmanite/solve.hpp"

#include "base/refuse.hpp"
#include "model/policy_model.hpp"
#include "solvers/backward_induction.hpp"
#include "solvers/checks.hpp"
#include "solvers/discounted.hpp"

namespace bellmanite {
namespace detail {
namespace {

std::optional<std::string> discounted(const Policy* policy, const SolveOptions& options,
                                      Context& context, Solution& solution) {
  const double discount = std::get<Discounted>(solution.criterion).discount;
  check_discount(discount);
  if (discount == 1) refuse("the discount is 1; without a finite horizon it must be below 1");
  const Model& model = solution.mdp.model();
  const Equation equation = equation_for(model, options.reward, options.minimize, discount);
  if (policy == nullptr) return solve_discounted(equation, options, context, solution);

  if (!options.initial_policy.empty()) refuse("evaluating a policy takes no initial policy");
  const PolicyView view = PolicyView::whole(model, *policy);
  const Model chain = follow(model, view, equation.rewards, equation.facts, context.team);
  auto complaint = solve_discounted(equation_for(chain, {}, options.minimize, discount), options,
                                    context, solution);
  view.likeliest(solution.policy);
  for (Iterate& iterate : solution.trace) iterate.policy = solution.policy;
  return complaint;
}

Solution run(const Mdp& mdp, const Policy* policy, const Criterion& criterion,
             const SolveOptions& options) {
  check_options(options);
  Context context(options);
  Solution solution(mdp, criterion);
  solution.minimize = options.minimize;
  solution.reward = options.reward;
  const std::optional<std::string> complaint =
      std::holds_alternative<Discounted>(criterion)
          ? discounted(policy, options, context, solution)
          : backward_induction(policy, options, context, solution);
  if (mdp.model().transitions.shaped()) solution.techniques.emplace_back("row shapes");
  solution.techniques.insert(solution.techniques.end(), context.techniques.begin(),
                             context.techniques.end());
  solution.instruction_set = context.kernels.instruction_set;
  solution.threads = context.team.threads_used();
  solution.iterations = context.monitor.progress.iterations;
  solution.seconds = context.monitor.seconds();
  if (complaint) throw AccuracyError(*complaint, std::move(solution));
  return solution;
}

/// A difference, rounded towards `limit`.
double rounded_difference(double left, double right, double limit) {
  return left == right ? 0 : std::nextafter(left - right, limit);
}

}  // namespace
}  // namespace detail

Solution solve(const Mdp& mdp, const Criterion& criterion, const SolveOptions& options) {
  return detail::run(mdp, nullptr, criterion, options);
}

Solution evaluate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                  const SolveOptions& options) {
  return detail::run(mdp, &policy, criterion, options);
}

Loss loss(const Solution& evaluation, const Solution& optimum) {
  if (evaluation.values.size() != optimum.values.size() ||
      evaluation.minimize != optimum.minimize) {
    detail::refuse("a loss needs two solutions of one model, in one direction");
  }
  constexpr double kFar = std::numeric_limits<double>::infinity();
  const Solution& larger = optimum.minimize ? evaluation : optimum;
  const Solution& smaller = optimum.minimize ? optimum : evaluation;
  Loss found;
  for (std::size_t state = 0; state < optimum.values.size(); ++state) {
    found.values.push_back(std::max(0.0, larger.values[state] - smaller.values[state]));
    found.lower.push_back(std::max(
        0.0, detail::rounded_difference(larger.lower[state], smaller.upper[state], -kFar)));
    found.upper.push_back(
        std::max(0.0, detail::rounded_difference(larger.upper[state], smaller.lower[state], kFar)));
  }
  return found;
}

}  // namespace bellmanite

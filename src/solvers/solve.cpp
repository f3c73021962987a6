#include "bellmanite/solve.hpp"

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "model/derived.hpp"
#include "model/policy_model.hpp"
#include "solvers/backward_induction.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/discounted.hpp"
#include "solvers/solve.hpp"
#include "solvers/timing.hpp"
#include "solvers/undiscounted/questions.hpp"
#include "strategy.hpp"

namespace bellmanite {
namespace detail {
namespace {

using Complaint = std::optional<std::string>;

Payoff payoff_of(const Equation& equation) { return {equation.rewards, equation.facts}; }

/// The same equation for a model that was derived from its own.
Equation on_model(const Model& derived, const Equation& equation) {
  return equation_for(derived, {}, equation.sign < 0, equation.discount);
}

/// Solves an equation of one discount and one duration, under a policy if there is one.
Complaint answer(const Equation& whole, const Policy* policy, const Timing& timing,
                 const SolveOptions& options, Context& context, Solution& solution) {
  std::optional<Model> chain;
  if (policy != nullptr) {
    if (!options.initial_policy.empty()) refuse("evaluating a policy takes no initial policy");
    chain = follow(whole.model, PolicyView::whole(whole.model, *policy), whole.rewards, whole.facts,
                   context.team);
  }
  const Equation equation = chain ? on_model(*chain, whole) : whole;
  if (std::holds_alternative<Reach>(solution.criterion))
    return answer_reach(equation, options, context, solution);
  if (!std::holds_alternative<Average>(solution.criterion)) {
    return equation.discount < 1 ? solve_discounted(equation, options, context, solution)
                                 : answer_total(equation, whole, options, context, solution);
  }
  if (timing.durations.empty()) return answer_average(equation, options, context, solution);

  std::span<const double> durations = timing.durations;
  std::optional<Model> clock;
  if (policy != nullptr) {
    clock = follow(whole.model, PolicyView(whole.model, *policy), durations, {}, context.team);
    durations = clock->rewards[0].expected;
  }
  const double error = timing.error + (clock ? clock->rewards[0].facts.relative_error : 0);
  const Model even =
      in_equal_steps(equation.model, payoff_of(equation), durations, error, context.team);
  Complaint complaint = answer_average(on_model(even, equation), options, context, solution);
  const double step = durations.empty() ? 1 : std::ranges::min(durations);
  for (double& bias : solution.bias) bias *= step;
  return complaint;
}

/// With a discount for each pair, the answer comes from a model with one more state.
Complaint answer_with_sink(const Equation& equation, const Policy* policy, const Timing& timing,
                           SolveOptions options, Context& context, Solution& solution) {
  const std::size_t size = equation.model.num_states();
  Payoff payoff = payoff_of(equation);
  std::vector<double> discounted;
  if (timing.discounts_rewards) {
    std::ranges::transform(payoff.rewards, timing.kept, std::back_inserter(discounted),
                           std::multiplies());
    payoff.rewards = discounted;
    payoff.facts.relative_error += timing.error;
  }
  const Model longer = with_common_discount(equation.model, payoff, timing.kept, timing.lost,
                                            timing.error, context.team);
  const auto lengthen = [&](auto& vector, const char* what) {
    if (vector.size() != size) refuse("there are {} {} for {} states", vector.size(), what, size);
    vector.push_back({});
  };
  if (!options.initial_values.empty()) lengthen(options.initial_values, "initial values");
  if (!options.initial_policy.empty()) lengthen(options.initial_policy, "initial actions");
  std::optional<Policy> own;
  if (policy != nullptr) own = *policy;
  if (own && own->index() == 0) lengthen(std::get<0>(*own), "actions in the policy");
  Complaint complaint =
      answer(on_model(longer, equation), own ? &*own : nullptr, timing, options, context, solution);
  for (auto* values : {&solution.values, &solution.lower, &solution.upper}) values->resize(size);
  solution.policy.resize(size);
  for (Iterate& iterate : solution.trace) {
    iterate.values.resize(size);
    iterate.policy.resize(size);
  }
  return complaint;
}

Complaint answer(const Policy* policy, const SolveOptions& options, Context& context,
                 Solution& solution) {
  Timing timing(solution);
  if (std::holds_alternative<FiniteHorizon>(solution.criterion))
    return backward_induction(policy, options, context, solution);
  const Model& model = solution.mdp.model();
  const auto* reach = std::get_if<Reach>(&solution.criterion);
  // Reachability looks at the rewards only to see which actions are unavailable, of either sign.
  const Reward& reward = reach != nullptr ? model.reward(options.reward)
                                          : model.objective(options.reward, options.minimize);
  const Equation equation{model, reward.expected, reward.facts, options.minimize ? -1.0 : 1.0,
                          timing.discount};
  if (reach != nullptr && reach->within)
    return answer_reach_within(equation, policy, options, context, solution);
  Complaint complaint =
      timing.kept.empty() ? answer(equation, policy, timing, options, context, solution)
                          : answer_with_sink(equation, policy, timing, options, context, solution);
  if (complaint && timing.kept.empty() && context.team.ranks().alone() &&
      strategy::worth_solving_undiscounted(timing.discount, model.num_states()) && !options.trace) {
    timing.make_discount_a_chance_to_end(model.num_pairs());
    SolveOptions cold = options;
    cold.initial_values.clear();
    cold.initial_policy.clear();
    cold.method = Method::kAuto;
    Solution second = solution;
    if (!answer_with_sink({model, reward.expected, reward.facts, equation.sign, 1}, policy, timing,
                          cold, context, second) &&
        second.converged) {
      second.method = solution.method;
      solution = std::move(second);
      complaint.reset();
    }
  }
  if (policy == nullptr) return complaint;
  PolicyView(model, *policy).likeliest(solution.policy);
  for (Iterate& iterate : solution.trace) iterate.policy = solution.policy;
  return complaint;
}

Solution run(const Mdp& mdp, const Policy* policy, const Criterion& criterion,
             const SolveOptions& options) {
  Context context(options);
  Solution solution(mdp, criterion);
  const Complaint complaint = solve_in(context, policy, options, solution);
  if (complaint) throw AccuracyError(*complaint, std::move(solution));
  return solution;
}

/// A difference, rounded towards `limit`.
double rounded_difference(double left, double right, double limit) {
  if (left == right) return 0;
  return std::isinf(left) || std::isinf(right) ? left - right : std::nextafter(left - right, limit);
}

}  // namespace

Complaint solve_in(Context& context, const Policy* policy, const SolveOptions& options,
                   Solution& solution) {
  check_options(options);
  const Mdp& mdp = solution.mdp;
  const Criterion& criterion = solution.criterion;
  solution.minimize = options.minimize;
  solution.reward = options.reward;
  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) {
    checkpoint.emplace(options.checkpoint, digest_of(mdp, options.reward, context.team),
                       digest_of(criterion, policy, options, context.team).add(stops_of(solution)),
                       mdp.num_states(), options, context);
  }
  Complaint complaint = answer(policy, options, context, solution);
  if (mdp.model().transitions.shaped()) solution.techniques.emplace_back("row shapes");
  solution.techniques.insert(solution.techniques.end(), context.techniques.begin(),
                             context.techniques.end());
  solution.instruction_set = context.kernels.instruction_set;
  solution.threads = context.team.threads_used();
  solution.iterations = context.monitor.progress.iterations;
  solution.seconds = context.monitor.seconds();
  return complaint;
}

}  // namespace detail

Solution solve(const Mdp& mdp, const Criterion& criterion, const SolveOptions& options) {
  return detail::run(mdp, nullptr, criterion, options);
}

Solution evaluate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                  const SolveOptions& options) {
  return detail::run(mdp, &policy, criterion, options);
}

Loss loss(const SolutionBase& evaluation, const SolutionBase& optimum) {
  if (evaluation.values.size() != optimum.values.size() ||
      evaluation.minimize != optimum.minimize ||
      evaluation.criterion.index() != optimum.criterion.index()) {
    detail::refuse("a loss needs two solutions of one model, criterion and direction");
  }
  constexpr double kFar = std::numeric_limits<double>::infinity();
  const SolutionBase& larger = optimum.minimize ? evaluation : optimum;
  const SolutionBase& smaller = optimum.minimize ? optimum : evaluation;
  Loss found;
  for (std::size_t state = 0; state < optimum.values.size(); ++state) {
    const bool same = larger.values[state] == smaller.values[state];
    found.values.push_back(same ? 0 : std::max(0.0, larger.values[state] - smaller.values[state]));
    found.lower.push_back(std::max(
        0.0, detail::rounded_difference(larger.lower[state], smaller.upper[state], -kFar)));
    found.upper.push_back(
        std::max(0.0, detail::rounded_difference(larger.upper[state], smaller.lower[state], kFar)));
  }
  return found;
}

}  // namespace bellmanite

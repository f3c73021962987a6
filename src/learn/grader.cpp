#include "learn/grader.hpp"

#include <cmath>
#include <limits>

#include "bellmanite/solve.hpp"
#include "learn/actor.hpp"

namespace bellmanite::learn::detail {
namespace {

KnownModel model_of(const Learned& problem) {
  std::optional<KnownModel> known = problem.environment->known_model();
  if (!known) refuse("grading needs the environment's model, and this one has none");
  const Pairs& pairs = problem.pairs;
  const Mdp& mdp = known->mdp;
  bool fits = pairs.num_states() > 0 && mdp.num_states() >= pairs.num_states() &&
              mdp.actions().size() == pairs.num_actions();
  for (StateIndex state = pairs.num_states(); fits && state < mdp.num_states(); ++state) {
    fits = mdp.is_terminal(state);
  }
  if (!fits) refuse("the environment's model has other states or actions than the environment");
  return *std::move(known);
}

}  // namespace

Grader::Grader(const Learned& problem, const SolveOptions& solving)
    : known_(model_of(problem)), discount_(problem.discount), minimize_(problem.minimize) {
  for (StateIndex state = 0; state < problem.pairs.num_states(); ++state) {
    if (!known_.mdp.is_terminal(state) && !problem.pairs.ends_in(state)) live_.push_back(state);
  }
  if (problem.policy) {
    const Policy policy = on_model(problem);
    exact_ = solved(&policy, solving).values;
  } else {
    Solution best = solved(nullptr, solving);
    surely_optimal_ = from_start(minimize_ ? best.upper : best.lower);
    exact_ = std::move(best.values);
  }
}

StochasticPolicy Grader::on_model(const Learned& problem) const {
  const bool follows_masks = std::holds_alternative<Uniform>(*problem.policy) ||
                             std::holds_alternative<PolicyFunction>(*problem.policy);
  if (follows_masks && problem.environment->spaces().masked &&
      problem.pairs.simulator() == nullptr) {
    refuse("this policy depends on masks that the model lacks; to grade it, give it as a table");
  }
  const std::vector<double> chances =
      Actor::by_pair(*problem.policy, *problem.environment, problem.pairs, &known_.mdp);
  const Model& model = known_.mdp.model();
  StochasticPolicy policy{std::vector<double>(model.num_pairs())};
  for (StateIndex state = 0; state < problem.pairs.num_states(); ++state) {
    for (std::int64_t choice = 0; choice < model.num_pairs(state); ++choice) {
      policy.pair_probabilities[model.first_pair[state] + choice] =
          chances[*problem.pairs.find(state, model.action_at(state, choice))];
    }
  }
  return policy;
}

Solution Grader::solved(const Policy* policy, const SolveOptions& solving) const {
  const SolveOptions options{.minimize = minimize_,
                             .reward = known_.reward,
                             .threads = solving.threads,
                             .progress = solving.progress};
  const Discounted criterion(discount_);
  try {
    return policy != nullptr ? evaluate(known_.mdp, *policy, criterion, options)
                             : solve(known_.mdp, criterion, options);
  } catch (const AccuracyError& error) {
    return error.solution();
  }
}

double Grader::from_start(const std::vector<double>& values) const {
  const std::span<const double> start = known_.mdp.start();
  double sum = 0;
  for (const StateIndex state : live_) {
    const double chance = start.empty() ? 1 / static_cast<double>(live_.size()) : start[state];
    if (chance > 0) sum += chance * values[state];
  }
  return sum;
}

Grade Grader::grade(const ValueFunction& learned, const SolveOptions& solving) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<double> values = learned.values();
  double squares = 0;
  for (const StateIndex state : live_) squares += std::pow(values[state] - exact_[state], 2);
  const double value_error = std::sqrt(squares / static_cast<double>(live_.size()));
  const double exact = from_start(exact_);
  if (!learned.has_action_values()) return {exact, kNan, kNan, value_error};

  DeterministicPolicy greedy = learned.policy();
  greedy.resize(known_.mdp.num_states(), kNoAction);
  if (greedy != last_policy_) {
    const Policy policy = greedy;
    const Solution earned = solved(&policy, solving);
    last_value_ = from_start(earned.values);
    // Where the bounds overlap, a difference is the solver's and not the policy's.
    const bool is_worse = minimize_ ? from_start(earned.lower) > surely_optimal_
                                    : from_start(earned.upper) < surely_optimal_;
    last_regret_ = is_worse ? std::abs(exact - last_value_) : 0;
    last_policy_ = std::move(greedy);
  }
  return {last_value_, exact, last_regret_, value_error};
}

}  // namespace bellmanite::learn::detail

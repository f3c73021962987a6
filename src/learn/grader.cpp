#include "learn/grader.hpp"

#include <algorithm>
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
    exact_ = values_of(&policy, solving);
  } else {
    exact_ = values_of(nullptr, solving);
  }
}

StochasticPolicy Grader::on_model(const Learned& problem) const {
  const std::vector<double> chances =
      Actor::by_pair(*problem.policy, *problem.environment, problem.pairs);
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

std::vector<double> Grader::values_of(const Policy* policy, const SolveOptions& solving) const {
  const SolveOptions options{.minimize = minimize_,
                             .reward = known_.reward,
                             .threads = solving.threads,
                             .progress = solving.progress};
  const Discounted criterion(discount_);
  try {
    return (policy != nullptr ? evaluate(known_.mdp, *policy, criterion, options)
                              : solve(known_.mdp, criterion, options))
        .values;
  } catch (const AccuracyError& error) {
    return error.solution().values;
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
    last_value_ = from_start(values_of(&policy, solving));
    last_policy_ = std::move(greedy);
  }
  // Both values are within the solver's tolerance, so a difference the wrong way means none.
  const double gap = minimize_ ? last_value_ - exact : exact - last_value_;
  return {last_value_, exact, last_value_ == exact ? 0 : std::max(gap, 0.0), value_error};
}

}  // namespace bellmanite::learn::detail

#include <algorithm>
#include <numeric>

#include "base/monitor.hpp"
#include "base/rounding.hpp"
#include "bellmanite/learn/fitting.hpp"
#include "bellmanite/occupancy.hpp"
#include "learn/actor.hpp"
#include "learn/grader.hpp"
#include "learn/linear.hpp"
#include "learn/normal_equations.hpp"

namespace bellmanite::learn {

using detail::FeatureRows;
using detail::kInfinity;
using detail::NormalEquations;
using detail::refuse;

/// With weights w, the Bellman error of a state is rewards[state] - differences[state] . w.
struct ExactPrediction::Problem {
  Problem(const Task& task, const Features& chosen, const PredictionOptions& options)
      : learned(task, options.discount, false), watched{.progress = options.progress} {
    if (learned.pairs.simulator() == nullptr) refuse("exact prediction needs a model");
    learned.policy = options.policy;
    learned.features = detail::map_of(chosen, *task.environment);
    size = learned.features->size;
    const std::vector<double> chances =
        detail::Actor::by_pair(options.policy, *task.environment, learned.pairs);
    tabulate(chances);
    set_weighting(options.weighting.empty() ? visits(chances) : options.weighting);
  }

  [[nodiscard]] StateIndex num_states() const { return learned.pairs.num_states(); }

  /// Calls visit(next, probability) for what may follow a state.
  template <typename Visit>
  void for_each_next(StateIndex state, std::span<const double> chances, const Visit& visit) const {
    const detail::Pairs& pairs = learned.pairs;
    for (PairIndex pair = pairs.first(state); pair < pairs.first(state + 1); ++pair) {
      if (chances[pair] == 0) continue;
      pairs.simulator()->model().transitions.for_each(
          pair, [&](StateIndex next, double chance) { visit(next, chances[pair] * chance); });
    }
  }

  void tabulate(std::span<const double> chances) {
    const detail::Pairs& pairs = learned.pairs;
    detail::require_memory(48.0 * num_states() * learned.features->most_active, "the features");
    detail::Monitor monitor(watched);
    detail::ActiveFeatures active;
    for (StateIndex state = 0; state < num_states(); ++state) {
      active.clear();
      if (!pairs.ends_in(state)) learned.features->compute({.state = state}, active);
      features.push_back(active.view());
      monitor.count_work(std::ssize(active.values));
    }
    detail::FeatureSum difference(size);
    rewards.resize(num_states());
    for (StateIndex state = 0; state < num_states(); ++state) {
      difference.add(features[state], 1);
      for_each_next(state, chances, [&](StateIndex next, double probability) {
        difference.add(features[next], -learned.discount * probability);
        monitor.count_work(std::ssize(features[next].values));
      });
      differences.push_back(difference.take());
      for (PairIndex pair = pairs.first(state); pair < pairs.first(state + 1); ++pair) {
        if (chances[pair] > 0) rewards[state] += chances[pair] * pairs.simulator()->rewards()[pair];
      }
    }
    detail::Team team(0);
    pairs.simulator()->model().transitions.confirm(team);
  }

  /// The long run of one episode after another. Each end leads to one more state, which starts
  /// anew.
  [[nodiscard]] std::vector<double> visits(std::span<const double> chances) const {
    const StateIndex restart = num_states();
    const std::vector<double>& start = learned.pairs.simulator()->model().start;
    std::vector<StateIndex> from;
    std::vector<StateIndex> to;
    std::vector<double> weights;
    const auto add = [&](StateIndex state, StateIndex next, double weight) {
      from.push_back(state);
      to.push_back(next);
      weights.push_back(weight);
    };
    for (StateIndex state = 0; state < restart; ++state) {
      if (learned.pairs.ends_in(state)) {
        add(state, restart, 1);
        continue;
      }
      add(restart, state, start.empty() ? 1 : start[state]);
      for_each_next(state, chances, [&](StateIndex next, double p) { add(state, next, p); });
    }
    ModelOptions options{.start = std::vector<double>(restart + 1), .normalize = true};
    options.start[restart] = 1;
    const std::vector<ActionIndex> actions(from.size());
    const Mdp chain = Mdp::from_rows({restart + 1, from, actions, to, weights}, options);
    std::vector<double> shares;
    try {
      shares = stationary_distribution(chain, DeterministicPolicy(restart + 1),
                                       {.atol = 1e-9, .progress = watched.progress})
                   .probabilities;
    } catch (const DistributionError& error) {
      shares = error.distribution().probabilities;
    }
    shares.pop_back();
    return shares;
  }

  void set_weighting(std::vector<double> given) {
    if (std::ssize(given) != num_states()) {
      refuse("weighting has {} numbers for {} states", given.size(), num_states());
    }
    for (StateIndex state = 0; state < num_states(); ++state) {
      if (!(given[state] >= 0 && std::isfinite(given[state]))) {
        refuse("{}: its weighting is {}", learned.pairs.place(state), given[state]);
      }
      if (learned.pairs.ends_in(state)) given[state] = 0;
    }
    const double sum = std::accumulate(given.begin(), given.end(), 0.0);
    if (!(sum > 0 && std::isfinite(sum))) refuse("the weighting sums to {}", sum);
    for (double& share : given) share /= sum;
    weighting = std::move(given);
  }

  /// The sum of weighting * numbers * rows.
  [[nodiscard]] std::vector<double> along(const FeatureRows& rows,
                                          std::span<const double> numbers) const {
    std::vector<double> sum(size);
    for (StateIndex state = 0; state < num_states(); ++state) {
      if (weighting[state] > 0) rows[state].add_to(sum.data(), weighting[state] * numbers[state]);
    }
    return sum;
  }

  /// The weights for which `right` . w - targets has no part along `left`.
  [[nodiscard]] std::vector<double> solve(const FeatureRows& left, const FeatureRows& right,
                                          std::span<const double> targets) const {
    NormalEquations equations(size);
    detail::Monitor monitor(watched);
    for (StateIndex state = 0; state < num_states(); ++state) {
      equations.add(left[state], right[state], weighting[state]);
      monitor.count_work(std::ssize(left[state].values) * std::ssize(right[state].values));
    }
    return equations.factor()(along(left, targets));
  }

  [[nodiscard]] std::vector<double> bellman_errors(std::span<const double> weights) const {
    std::vector<double> errors = rewards;
    for (StateIndex state = 0; state < num_states(); ++state) {
      errors[state] -= differences[state].dot(weights.data());
    }
    return errors;
  }

  /// The weighted root mean square of `numbers` less features . weights.
  [[nodiscard]] double distance(std::span<const double> numbers,
                                std::span<const double> weights) const {
    double squares = 0;
    for (StateIndex state = 0; state < num_states(); ++state) {
      if (weighting[state] == 0) continue;
      const double gap = (numbers.empty() ? 0 : numbers[state]) -
                         (weights.empty() ? 0 : features[state].dot(weights.data()));
      squares += weighting[state] * gap * gap;
    }
    return std::sqrt(squares);
  }

  void check(std::span<const double> weights) const {
    if (std::ssize(weights) != size) {
      refuse("there are {} weights for {} features", weights.size(), size);
    }
    for (const double weight : weights) {
      if (!std::isfinite(weight)) refuse("a weight is {}", weight);
    }
  }
  [[nodiscard]] std::vector<double> exact_values() const {
    return detail::Grader(learned, watched).exact();
  }
  [[nodiscard]] ValueFunction with(std::vector<double> weights) const {
    detail::Learned result = learned;
    result.numbers = std::move(weights);
    return ValueFunction(std::move(result));
  }

  detail::Learned learned;
  SolveOptions watched;
  std::int32_t size = 0;
  /// By state. Both are empty where episodes end.
  FeatureRows features;
  FeatureRows differences;
  std::vector<double> rewards;
  std::vector<double> weighting;
};

ExactPrediction::ExactPrediction(const Task& task, const Features& features,
                                 const PredictionOptions& options)
    : problem_(std::make_shared<Problem>(task, features, options)) {}

ValueFunction ExactPrediction::td_fixed_point() const {
  const Problem& of = *problem_;
  return of.with(of.solve(of.features, of.differences, of.rewards));
}

ValueFunction ExactPrediction::least_residual() const {
  const Problem& of = *problem_;
  return of.with(of.solve(of.differences, of.differences, of.rewards));
}

ValueFunction ExactPrediction::best_fit() const {
  const Problem& of = *problem_;
  return of.with(of.solve(of.features, of.features, of.exact_values()));
}

ValueFunction ExactPrediction::expected_updates(std::vector<double> weights, std::int64_t updates,
                                                double step_size,
                                                double correction_step_size) const {
  const Problem& of = *problem_;
  of.check(weights);
  detail::check_between("updates", static_cast<double>(updates), 0, kInfinity);
  detail::check_between("step_size", step_size, 0, kInfinity);
  detail::check_between("correction_step_size", correction_step_size, 0, kInfinity);
  const double bound =
      detail::kDivergence * (of.distance(of.rewards, {}) + of.distance({}, weights));
  detail::Monitor monitor(of.watched);
  std::vector<double> corrections(of.size);
  std::vector<double> expected(of.num_states());
  for (std::int64_t update = 1; update <= updates; ++update) {
    // TDC's direction, error * phi - expected * discount * phi', in terms of the differences.
    std::vector<double> surprises = of.bellman_errors(weights);
    for (StateIndex state = 0; state < of.num_states(); ++state) {
      expected[state] = of.features[state].dot(corrections.data());
      surprises[state] -= expected[state];
    }
    const std::vector<double> direct = of.along(of.features, surprises);
    const std::vector<double> corrected = of.along(of.differences, expected);
    for (std::int32_t i = 0; i < of.size; ++i) {
      weights[i] += step_size * (direct[i] + corrected[i]);
      corrections[i] += correction_step_size * direct[i];
    }
    if (!(of.distance({}, weights) <= bound)) {
      throw DivergenceError(fmt::format("the estimates diverged within {} updates", update));
    }
    monitor.count_work(
        10 * (of.size + std::int64_t{of.num_states()} * of.learned.features->most_active));
  }
  return of.with(std::move(weights));
}

PredictionErrors ExactPrediction::errors(std::span<const double> weights) const {
  const Problem& of = *problem_;
  of.check(weights);
  const std::vector<double> bellman = of.bellman_errors(weights);
  return {.value = of.distance(of.exact_values(), weights),
          .bellman = of.distance(bellman, {}),
          .projected_bellman = of.distance({}, of.solve(of.features, of.features, bellman))};
}

const std::vector<double>& ExactPrediction::weighting() const { return problem_->weighting; }

}  // namespace bellmanite::learn

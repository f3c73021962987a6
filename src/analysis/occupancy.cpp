#include "bellmanite/occupancy.hpp"

#include "analysis/course.hpp"
#include "analysis/long_run.hpp"
#include "base/refuse.hpp"
#include "base/rounding.hpp"

namespace bellmanite {
namespace detail {
namespace {

/// Carries the start forward, step by step.
Distribution over_horizon(const Course& course, bool pairs, Context& context) {
  const auto size = static_cast<StateIndex>(course.start.size());
  const std::int64_t horizon = *course.horizon;
  Distribution result;
  if (pairs) result.pair_probabilities.resize(course.problem.mdp.num_pairs());
  result.probabilities = horizon == 0 ? course.start : std::vector<double>(size);
  std::vector<double> moving = course.start;
  std::vector<double> next(size);
  std::vector<double> ended(size);
  double weight = 1;
  double weights = horizon == 0 ? 1 : 0;
  context.monitor.progress.total_iterations = horizon;
  for (std::int64_t step = 0; step < horizon; ++step, weight *= course.timing.discount) {
    const Model& model = course.model(step);
    if (pairs && &model != &course.problem.mdp.model())
      refuse("step {}: it has a model of its own, whose pairs are not the solved model's", step);
    const PolicyView policy = course.policy(step);
    context.monitor.progress.iterations = step;
    weights += weight;
    // Each operation may lose a share of its result, so their sum bounds the rounding.
    double results = 10;
    for (StateIndex state = 0; state < size; ++state) {
      const double mass = std::exchange(moving[state], 0);
      result.probabilities[state] += weight * (mass + ended[state]);
      context.monitor.count_work(mass == 0 ? 1 : model.work(state));
      if (mass == 0) continue;
      if (course.ends_in(state, step)) {
        ended[state] += mass;
        continue;
      }
      const double scale = mass / policy.for_each(state, [](PairIndex, double) {});
      policy.for_each(state, [&](PairIndex pair, double share) {
        if (pairs) result.pair_probabilities[pair] += weight * scale * share;
        results += mass;
        model.transitions.for_each(pair, [&](StateIndex to, double probability) {
          results += next[to] += scale * share * probability;
        });
      });
    }
    moving.swap(next);
    result.error_bound += 1.01 * (model.transitions.relative_error + kRoundoff * results);
    if (step + 1 == horizon || &course.model(step + 1) != &model)
      model.transitions.confirm(context.team);
  }
  for (double& probability : result.probabilities) probability /= weights;
  for (double& probability : result.pair_probabilities) probability /= weights;
  return result;
}

}  // namespace
}  // namespace detail

Distribution occupancy(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                       const DistributionOptions& options) {
  if (!(options.atol > 0)) detail::refuse("atol is {}; it must be above 0", options.atol);
  const SolveOptions resources{.threads = options.threads, .progress = options.progress};
  detail::Context context(resources);
  context.monitor.progress.target = options.atol;
  const detail::Course course(mdp, policy, criterion, options.start, context);
  Distribution result = course.horizon ? detail::over_horizon(course, options.pairs, context)
                                       : detail::long_run(course, options, context);
  result.techniques = context.techniques;
  if (result.error_bound <= options.atol) return result;
  const std::string message = fmt::format(
      "the distribution could be proven only to within {:.2g}, not {:.2g}: {}", result.error_bound,
      options.atol,
      result.error_bound < 1e-6 ? "that is what double precision allows for this chain"
                                : "some parts of the chain hardly ever lead to each other");
  throw DistributionError(message, std::move(result));
}

Distribution stationary_distribution(const Mdp& mdp, const Policy& policy,
                                     const DistributionOptions& options) {
  return occupancy(mdp, policy, Average(), options);
}

std::vector<StateIndex> visited_states(const Mdp& mdp, const Policy& policy,
                                       const Criterion& criterion,
                                       const DistributionOptions& options) {
  const SolveOptions resources{.threads = options.threads, .progress = options.progress};
  detail::Context context(resources);
  const detail::Course course(mdp, policy, criterion, options.start, context);
  const detail::Mask visited = course.visited(context.monitor);
  mdp.model().transitions.confirm(context.team);
  std::vector<StateIndex> found;
  for (StateIndex state = 0; state < mdp.num_states(); ++state) {
    if (visited[state] != 0) found.push_back(state);
  }
  return found;
}

}  // namespace bellmanite

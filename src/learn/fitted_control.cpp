// LSPI and fitted value iteration, which go over one batch of transitions again and again.

#include <algorithm>
#include <array>
#include <utility>

#include "base/monitor.hpp"
#include "base/rounding.hpp"
#include "bellmanite/learn/fitting.hpp"
#include "learn/actor.hpp"
#include "learn/linear.hpp"
#include "learn/normal_equations.hpp"

namespace bellmanite::learn {
namespace detail {
namespace {

/// Observations, called points, and the moves among them: a model's pairs, or samples.
class Batch {
 public:
  struct Move {
    std::int64_t from;
    ActionIndex action;
    double reward;
    /// Its successors begin where those of the move before end. A termination is none.
    std::int64_t successors_end;
  };
  struct Successor {
    std::int64_t point;
    double probability;
  };

  Batch(Learned& problem, const FitOptions& options, Monitor& monitor)
      : problem_(problem), monitor_(monitor) {
    if (problem.pairs.simulator() != nullptr && !options.samples) {
      take_model(*problem.pairs.simulator());
    } else {
      sample(options);
    }
  }

  [[nodiscard]] std::span<const Successor> successors_of(std::size_t move) const {
    return {successors_.data() + (move == 0 ? 0 : moves[move - 1].successors_end),
            successors_.data() + moves[move].successors_end};
  }
  [[nodiscard]] bool allows(std::int64_t point, ActionIndex action) const {
    return masks_.empty() || masks_[point * problem_.pairs.num_actions() + action] != 0;
  }
  /// Calls visit(action, its equal share).
  template <typename Visit>
  void for_each_allowed(std::int64_t point, const Visit& visit) const {
    const ActionIndex actions = problem_.pairs.num_actions();
    int count = 0;
    for (ActionIndex action = 0; action < actions; ++action) count += allows(point, action);
    for (ActionIndex action = 0; action < actions; ++action) {
      if (allows(point, action)) visit(action, 1.0 / count);
    }
  }

  FeatureRows points;
  std::vector<Move> moves;

 private:
  void make_room(std::int64_t count) const {
    require_memory(static_cast<double>(count) *
                       (24.0 * problem_.features->most_active + 100 + problem_.pairs.num_actions()),
                   "the features of the batch");
  }

  std::int64_t add_point(const Observation& observation) {
    problem_.features->compute(observation, active_);
    points.push_back(active_.view());
    if (problem_.environment->spaces().masked) {
      for (ActionIndex action = 0; action < problem_.pairs.num_actions(); ++action) {
        masks_.push_back(observation.allows(action));
      }
    }
    monitor_.count_work(1000);
    return points.size() - 1;
  }

  void take_model(const ModelSimulator& simulator) {
    const Pairs& pairs = problem_.pairs;
    make_room(pairs.num_states());
    ObservationBuffer seen(simulator.spaces());
    for (StateIndex state = 0; state < pairs.num_states(); ++state) {
      add_point(seen.observe(simulator, std::array{static_cast<double>(state)}));
      if (pairs.ends_in(state)) continue;
      for (PairIndex pair = pairs.first(state); pair < pairs.first(state + 1); ++pair) {
        if (!pairs.available(pair)) continue;
        simulator.model().transitions.for_each(pair, [&](StateIndex next, double probability) {
          if (!pairs.ends_in(next)) successors_.push_back({next, probability});
        });
        moves.push_back({state, pairs.action(state, pair),
                         problem_.sign() * simulator.rewards()[pair], std::ssize(successors_)});
      }
    }
    Team team(0);
    simulator.model().transitions.confirm(team);
  }

  void sample(const FitOptions& options) {
    const std::int64_t count = options.samples.value_or(50'000);
    if (count < 1) refuse("samples must be at least 1, not {}", count);
    make_room(count);
    const Environment& environment = *problem_.environment;
    const bool anywhere = dynamic_cast<const Simulator*>(&environment) != nullptr;
    const auto run = environment.open(
        options.seed, options.episodes.value_or(anywhere ? Episodes{1, true} : Episodes{}));
    Actor uniform(Uniform{}, problem_.pairs);
    Random random(options.seed);
    std::vector<ActionIndex> actions(environment.spaces().copies);
    std::vector<std::int64_t> at(actions.size(), -1);
    while (std::ssize(moves) < count) {
      const std::span<const Step> steps = run->step(actions);
      for (std::size_t copy = 0; copy < actions.size() && std::ssize(moves) < count; ++copy) {
        const auto& [event, reward, observation] = steps[copy];
        if (event == Event::kWaiting) continue;
        const std::int64_t from = std::exchange(at[copy], -1);
        if (event != Event::kTerminated) {
          at[copy] = add_point(observation);
          if (problem_.pairs.num_states() > 0) {
            problem_.pairs.note(observation.state, observation.mask);
          }
        }
        if (event != Event::kStarted) {
          if (from < 0) refuse("the environment moved copy {} without starting an episode", copy);
          if (!std::isfinite(reward)) refuse("the environment gave a reward of {}", reward);
          if (at[copy] >= 0) successors_.push_back({at[copy], 1});
          moves.push_back({from, actions[copy], problem_.sign() * reward, std::ssize(successors_)});
        }
        if (at[copy] >= 0) actions[copy] = Actor::draw(uniform.chances(observation), random);
      }
    }
  }

  Learned& problem_;
  Monitor& monitor_;
  std::vector<Successor> successors_;
  /// By point and action, or empty.
  std::vector<std::uint8_t> masks_;
  ActiveFeatures active_;
};

/// The loop around one step of either method. Its weights are by action, and then by feature.
class Fitting {
 public:
  Fitting(const Task& task, const Features& features, const FitOptions& options)
      : options_(options),
        watched_{.progress = options.progress},
        monitor(watched_),
        problem(task, options.discount, options.minimize) {
    check_between("rtol", options.rtol, 0, kInfinity);
    check_between("max_iterations", static_cast<double>(options.max_iterations.value_or(1)), 1,
                  kInfinity);
    problem.features = map_of(features, *task.environment);
    size = problem.features->size;
    actions = problem.pairs.num_actions();
  }

  /// `step` returns the next weights, from `best` and `values`.
  template <typename Step>
  Fit iterate(const Batch& batch, std::int64_t by_default, const Step& step) {
    double scale = 0;
    for (const Batch::Move& move : batch.moves) scale = std::max(scale, std::abs(move.reward));
    std::vector<double> weights(size * actions);
    q_.assign(batch.points.size() * actions, 0);
    best.resize(batch.points.size());
    values.resize(batch.points.size());
    assess(batch, weights);
    Progress& progress = monitor.progress;
    progress.total_iterations = options_.max_iterations.value_or(by_default);
    bool converged = false;
    while (!converged && progress.iterations < progress.total_iterations) {
      weights = step();
      ++progress.iterations;
      const auto [moved, largest] = assess(batch, weights);
      if (!(largest <= kDivergence * scale)) {
        throw DivergenceError(fmt::format(
            "the estimates diverged within {} iterations; try features that are more local, such "
            "as tiles, or a smaller discount",
            progress.iterations));
      }
      converged = moved <= options_.rtol * largest;
      monitor.poll();
    }
    problem.numbers.resize(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      problem.numbers[i % size * actions + i / size] = weights[i];
    }
    return {ValueFunction(problem), converged, progress.iterations};
  }

 private:
  /// Finds each point's best action. Returns the largest change of a value, and the largest value.
  std::pair<double, double> assess(const Batch& batch, const std::vector<double>& weights) {
    double moved = 0;
    double largest = 0;
    for (std::int64_t point = 0; point < batch.points.size(); ++point) {
      const FeatureView features = batch.points[point];
      values[point] = -kInfinity;
      for (ActionIndex action = 0; action < actions; ++action) {
        if (!batch.allows(point, action)) continue;
        const double q = features.dot(weights.data() + action * size);
        moved = std::max(moved, std::abs(q - std::exchange(q_[point * actions + action], q)));
        largest = std::max(largest, std::abs(q));
        if (q <= values[point]) continue;
        values[point] = q;
        best[point] = action;
      }
    }
    return {moved, largest};
  }

  const FitOptions& options_;
  SolveOptions watched_;
  std::vector<double> q_;

 public:
  Monitor monitor;
  Learned problem;
  std::size_t size = 0;
  ActionIndex actions = 0;
  /// By point.
  std::vector<ActionIndex> best;
  std::vector<double> values;
};

}  // namespace
}  // namespace detail

using detail::Batch;
using detail::NormalEquations;

Fit lspi(const Task& task, const Features& features, const FitOptions& options) {
  detail::Fitting fitting(task, features, options);
  const std::size_t size = fitting.size;
  const auto count = static_cast<std::int64_t>(size) * fitting.actions;
  NormalEquations equations(count);
  const Batch batch(fitting.problem, options, fitting.monitor);
  std::vector<double> right(count);
  for (const Batch::Move& move : batch.moves) {
    batch.points[move.from].add_to(right.data() + move.action * size, move.reward);
  }
  detail::FeatureSum difference(count);
  return fitting.iterate(batch, 50, [&] {
    std::ranges::fill(equations.entries, 0);
    for (std::size_t i = 0; i < batch.moves.size(); ++i) {
      const Batch::Move& move = batch.moves[i];
      const detail::FeatureView here = batch.points[move.from];
      difference.add(here, 1, move.action * size);
      for (const auto [point, probability] : batch.successors_of(i)) {
        const auto follow = [&](ActionIndex action, double share) {
          difference.add(batch.points[point], -options.discount * probability * share,
                         action * size);
        };
        // The first policy is uniform. Undiscounted, one that never ends would have no values.
        fitting.monitor.progress.iterations == 0 ? batch.for_each_allowed(point, follow)
                                                 : follow(fitting.best[point], 1);
      }
      equations.add(here, difference.take(), 1, move.action * size);
      fitting.monitor.count_work(std::ssize(here.values) * std::ssize(here.values));
    }
    return equations.factor()(right);
  });
}

Fit fitted_value_iteration(const Task& task, const Features& features, const FitOptions& options) {
  detail::Fitting fitting(task, features, options);
  const std::size_t size = fitting.size;
  NormalEquations gram(static_cast<std::int64_t>(size));
  detail::require_memory(8.0 * static_cast<double>(size * size) * fitting.actions,
                         "a fit for each action");
  const Batch batch(fitting.problem, options, fitting.monitor);
  std::vector<NormalEquations::Solver> fits;
  for (ActionIndex action = 0; action < fitting.actions; ++action) {
    std::ranges::fill(gram.entries, 0);
    for (const Batch::Move& move : batch.moves) {
      if (move.action != action) continue;
      const detail::FeatureView here = batch.points[move.from];
      gram.add(here, here, 1);
      fitting.monitor.count_work(std::ssize(here.values) * std::ssize(here.values));
    }
    fits.push_back(gram.factor());
    fitting.monitor.poll();
  }
  return fitting.iterate(batch, 2000, [&] {
    std::vector<double> weights(size * fitting.actions);
    for (std::size_t i = 0; i < batch.moves.size(); ++i) {
      const Batch::Move& move = batch.moves[i];
      double future = 0;
      for (const auto [point, probability] : batch.successors_of(i)) {
        future += probability * fitting.values[point];
      }
      batch.points[move.from].add_to(weights.data() + move.action * size,
                                     move.reward + options.discount * future);
    }
    for (ActionIndex action = 0; action < fitting.actions; ++action) {
      const std::span<double> own(weights.data() + action * size, size);
      std::ranges::copy(fits[action](own), own.begin());
    }
    return weights;
  });
}

}  // namespace bellmanite::learn

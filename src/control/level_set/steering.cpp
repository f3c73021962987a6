// The optimal inputs of a result, and the closed loop that they make.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/monitor.hpp"
#include "base/refuse.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "control/grid/closed_loop.hpp"
#include "control/level_set/calls.hpp"
#include "control/level_set/timeline.hpp"

namespace bellmanite::level_set {
namespace {

using control::ReachableSet;
using control::ReachSimulation;
using control::Trajectory;

/// The gradients p for which a minimising control makes p . f least.
std::vector<double> steering_gradients(const ReachableSet& set, const ReachBatch& batch,
                                       double duration) {
  const ReachProblem& problem = set.problem();
  const control::ReachHistory& history = set.history();
  const auto& snapshots = history.fronts.empty() ? history.snapshots : history.fronts;
  const std::size_t dimensions = problem.grid.dimensions();
  std::vector<double> gradients(batch.states.size());
  std::array<double, control::kMaxDimensions> early{};
  std::array<double, control::kMaxDimensions> late{};
  // Deep in a tube the values are flat. The smallest tube that holds the state still shows the way.
  const bool hurries = problem.tube && !varies_in_time(problem);
  for (std::int64_t i = 0; i < batch.size; ++i) {
    const std::vector<double> state = column_of(batch.states, batch.size, i);
    const Moment moment =
        moment_of(history, hurries ? std::min(duration, first_inside(set, state)) : duration);
    problem.grid.gradient(snapshots[moment.before], state, {early.data(), dimensions});
    problem.grid.gradient(snapshots[moment.after], state, {late.data(), dimensions});
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      gradients[axis * batch.size + i] =
          (problem.forward ? -1 : 1) * moment.mix(early[axis], late[axis]);
    }
  }
  return gradients;
}

/// The inputs that make sign * p . matrix . input largest. A tie goes to an end, never the middle:
/// on a ridge of the value, as in a head-on approach, only the middle is wrong.
void push_to_extreme(const Grid& grid, const ReachFunction& function, const char* name,
                     const InputSet& set, const ReachBatch& batch, double sign,
                     std::span<double> inputs) {
  const int components = set.components();
  std::vector<double> matrix;
  call(grid, function, name, {batch.size, batch.time, batch.states}, grid.dimensions() * components,
       matrix);
  std::vector<double> pull(components);
  for (std::int64_t i = 0; i < batch.size; ++i) {
    double length = 0;
    for (int j = 0; j < components; ++j) {
      pull[j] = 0;
      for (int axis = 0; axis < grid.dimensions(); ++axis) {
        pull[j] += sign * batch.gradients[axis * batch.size + i] *
                   matrix[(axis * components + j) * batch.size + i];
      }
      length = std::hypot(length, pull[j]);
    }
    for (int j = 0; j < components; ++j) {
      double unit = pull[j] < 0 ? -1 : 1;
      if (set.shape() == InputSet::Shape::kBall) unit = length > 0 ? pull[j] / length : j == 0;
      inputs[j * batch.size + i] = set.center()[j] + set.radii()[j] * unit;
    }
  }
}

/// Sets each state's input to the one of `points` with the largest score, and returns the scores.
template <class Score>
std::vector<double> pick_best(const std::vector<std::vector<double>>& points, std::int64_t size,
                              std::span<double> inputs, const Score& score) {
  std::vector<double> best(size, -HUGE_VAL);
  for (const std::vector<double>& point : points) {
    const std::vector<double> scores = score(repeated(point, size));
    for (std::int64_t i = 0; i < size; ++i) {
      if (!(scores[i] > best[i])) continue;
      best[i] = scores[i];
      for (std::size_t j = 0; j < point.size(); ++j) inputs[j * size + i] = point[j];
    }
  }
  return best;
}

/// The optimal inputs, or the best reply to the batch's controls if it has any.
void choose_inputs(const ReachProblem& problem, const ReachBatch& batch, std::span<double> inputs) {
  const Grid& grid = problem.grid;
  const std::span<double> controls = inputs.first(controls_of(problem).components() * batch.size);
  const std::span<double> disturbances = inputs.subspan(controls.size());
  const double sign = problem.minimize ? 1 : -1;
  const auto* general = std::get_if<GeneralDynamics>(&problem.dynamics);
  std::vector<double> table;
  if (general == nullptr) {
    const auto& affine = std::get<AffineDynamics>(problem.dynamics);
    push_to_extreme(grid, affine.control_matrix, "control_matrix", affine.controls, batch, -sign,
                    controls);
    push_to_extreme(grid, affine.disturbance_matrix, "disturbance_matrix", affine.disturbances,
                    batch, sign, disturbances);
  } else if (general->optimizer.fill) {
    call(grid, general->optimizer, "optimizer",
         {batch.size, batch.time, batch.states, {}, {}, batch.gradients},
         general->controls.components() + general->disturbances.components(), table);
    std::ranges::copy(table, inputs.begin());
  } else {
    const auto replies = general->disturbances.points(general->samples);
    const auto reply_to = [&](std::span<const double> control) {
      return pick_best(replies, batch.size, disturbances, [&](const std::vector<double>& reply) {
        call(grid, general->velocity, "velocity",
             {batch.size, batch.time, batch.states, control, reply}, grid.dimensions(), table);
        std::vector<double> rates(batch.size);
        for (std::size_t at = 0; at < table.size(); ++at) {
          rates[at % batch.size] += sign * batch.gradients[at] * table[at];
        }
        return rates;
      });
    };
    if (batch.controls.empty()) {
      pick_best(general->controls.points(general->samples), batch.size, controls,
                [&](const std::vector<double>& control) {
                  std::vector<double> scores = reply_to(control);
                  for (double& score : scores) score = -score;
                  return scores;
                });
    }
    reply_to(batch.controls.empty() ? controls : batch.controls);
  }
  std::ranges::copy(batch.controls, controls.begin());
}

std::vector<double> velocities_at(const ReachProblem& problem, const ReachBatch& batch) {
  const Grid& grid = problem.grid;
  const int dimensions = grid.dimensions();
  std::vector<double> rates;
  if (const auto* general = std::get_if<GeneralDynamics>(&problem.dynamics)) {
    call(grid, general->velocity, "velocity", batch, dimensions, rates);
    return rates;
  }
  const auto& affine = std::get<AffineDynamics>(problem.dynamics);
  const ReachBatch states{batch.size, batch.time, batch.states};
  call(grid, affine.drift, "drift", states, dimensions, rates);
  std::vector<double> matrix;
  const auto add = [&](const ReachFunction& function, const char* name, int components,
                       std::span<const double> inputs) {
    call(grid, function, name, states, dimensions * components, matrix);
    for (int entry = 0; entry < dimensions * components; ++entry) {
      for (std::int64_t i = 0; i < batch.size; ++i) {
        rates[entry / components * batch.size + i] +=
            matrix[entry * batch.size + i] * inputs[entry % components * batch.size + i];
      }
    }
  };
  add(affine.control_matrix, "control_matrix", affine.controls.components(), batch.controls);
  add(affine.disturbance_matrix, "disturbance_matrix", affine.disturbances.components(),
      batch.disturbances);
  return rates;
}

/// Turns a run that was traced back from `end_time` into one that leads there.
void reverse_run(Trajectory& run, double end_time) {
  const std::int64_t rows = std::ssize(run.times);
  const auto reverse_rows = [&](std::vector<double>& table, std::int64_t count) {
    const std::int64_t width = std::ssize(table) / rows;
    for (std::int64_t row = 0; row < count / 2; ++row) {
      std::swap_ranges(table.begin() + row * width, table.begin() + (row + 1) * width,
                       table.begin() + (count - 1 - row) * width);
    }
  };
  for (double& time : run.times) time = end_time - time;
  reverse_rows(run.times, rows);
  reverse_rows(run.states, rows);
  // An input belongs to the step after its row, so the last row has none to move.
  for (std::vector<double>* const inputs : {&run.controls, &run.disturbances}) {
    const std::int64_t width = std::ssize(*inputs) / rows;
    reverse_rows(*inputs, rows - 1);
    if (rows > 1) std::copy_n(inputs->end() - 2 * width, width, inputs->end() - width);
  }
}

/// Follows the feedback for `length`, from where the solver had covered `duration`.
std::vector<Trajectory> run_loop(const ReachableSet& set, std::span<const double> starts,
                                 double duration, double length, const ReachSimulation& options,
                                 detail::Monitor& monitor) {
  const ReachProblem& problem = set.problem();
  const Grid& grid = problem.grid;
  const bool varies = varies_in_time(problem);
  const bool ends_early = problem.tube && !(problem.forward && varies);
  const double start_time = other_clock(problem, duration);
  const double direction = problem.forward ? -1 : 1;
  const auto batch_of = [&](const detail::LiveRuns& live) {
    return ReachBatch{std::ssize(live.runs), start_time + direction * live.time, live.states};
  };
  const std::int64_t count = batch_size(grid, starts);
  std::vector<double> intrusions(count, -HUGE_VAL);
  std::vector<double> outcomes(count, HUGE_VAL);

  detail::ClosedLoop loop{controls_of(problem).components(), disturbances_of(problem).components()};
  loop.feedback = [&](const detail::LiveRuns& live, std::span<double> inputs,
                      std::span<std::uint8_t> ends) {
    ReachBatch batch = batch_of(live);
    std::vector<double> targets;
    std::vector<double> obstacles;
    call(grid, problem.target, "target",
         {batch.size, problem.forward ? 0 : batch.time, batch.states}, 1, targets);
    call(grid, problem.obstacle, "obstacle", batch, 1, obstacles);
    for (std::int64_t i = 0; i < batch.size; ++i) {
      const std::int64_t run = live.runs[i];
      if (problem.obstacle.fill) intrusions[run] = std::max(intrusions[run], -obstacles[i]);
      const double outcome = std::max(targets[i], intrusions[run]);
      outcomes[run] = ends_early ? std::min(outcomes[run], outcome) : outcome;
      if (ends_early && targets[i] <= 0) ends[i] = 1;
    }

    std::vector<double> control;
    std::vector<double> disturbance;
    if (options.control.fill) call(grid, options.control, "control", batch, loop.controls, control);
    if (options.disturbance.fill) {
      call(grid, options.disturbance, "disturbance", batch, loop.disturbances, disturbance);
    }
    const std::vector<double> gradients =
        steering_gradients(set, batch, std::max(duration, length) - live.time);
    batch.controls = control;
    batch.gradients = gradients;
    choose_inputs(problem, batch, inputs);
    std::ranges::copy(disturbance, inputs.begin() + loop.controls * batch.size);
  };
  loop.dynamics = [&](const detail::LiveRuns& live, std::span<double> rates,
                      std::span<double> /*totals*/) {
    ReachBatch batch = batch_of(live);
    batch.controls = live.inputs.first(loop.controls * batch.size);
    batch.disturbances = live.inputs.subspan(loop.controls * batch.size);
    const std::vector<double> found = velocities_at(problem, batch);
    for (std::size_t at = 0; at < found.size(); ++at) rates[at] = direction * found[at];
  };

  const double covered = set.history().durations.back();
  const double steps = std::max(200.0, 2.0 * static_cast<double>(set.history().iterations));
  const double step = options.step.value_or((covered > 0 ? covered : 1) / steps);
  std::vector<Trajectory> runs = detail::follow(grid, loop, starts, length, step, monitor);
  for (std::int64_t index = 0; index < count; ++index) {
    Trajectory& run = runs[index];
    run.total = outcomes[index];
    if (problem.forward) {
      reverse_run(run, run.ended ? run.times.back() : start_time);
    } else {
      for (double& time : run.times) time += start_time;
    }
  }
  return runs;
}

}  // namespace
}  // namespace bellmanite::level_set

namespace bellmanite::control {

std::vector<double> ReachableSet::inputs(std::span<const double> states,
                                         std::optional<double> time) const {
  const double duration = level_set::duration_at(*this, time);
  ReachBatch batch{level_set::batch_size(problem_.grid, states),
                   level_set::other_clock(problem_, duration), states};
  const std::vector<double> gradients = level_set::steering_gradients(*this, batch, duration);
  batch.gradients = gradients;
  std::vector<double> chosen(batch.size * (level_set::controls_of(problem_).components() +
                                           level_set::disturbances_of(problem_).components()));
  level_set::choose_inputs(problem_, batch, chosen);
  return chosen;
}

std::vector<Trajectory> ReachableSet::simulate(std::span<const double> states,
                                               const ReachSimulation& options) const {
  const double duration = level_set::duration_at(*this, options.time);
  const double length = options.duration.value_or(duration);
  if (length > duration + 1e-9 * problem_.horizon &&
      (problem_.forward || level_set::varies_in_time(problem_))) {
    detail::refuse("duration is {}, but the feedback is known for only {}", length, duration);
  }
  if (options.control.fill && level_set::controls_of(problem_).components() == 0) {
    detail::refuse("the dynamics have no control to replace");
  }
  if (options.disturbance.fill && level_set::disturbances_of(problem_).components() == 0) {
    detail::refuse("the dynamics have no disturbance to replace");
  }
  SolveOptions watched;
  watched.progress = options.progress;
  detail::Monitor monitor(watched);
  if (history_->fronts.empty()) {
    return level_set::run_loop(*this, states, duration, length, options, monitor);
  }
  // Each state of such a tube is reached at a time of its own.
  const std::vector<double> arrivals = time_to_reach(states);
  std::vector<Trajectory> runs;
  for (std::int64_t i = 0; i < std::ssize(arrivals); ++i) {
    const double arrival = std::min(arrivals[i], duration);
    const std::vector<double> state = level_set::column_of(states, std::ssize(arrivals), i);
    runs.push_back(std::move(level_set::run_loop(*this, state, arrival, std::min(length, arrival),
                                                 options, monitor)[0]));
  }
  return runs;
}

}  // namespace bellmanite::control

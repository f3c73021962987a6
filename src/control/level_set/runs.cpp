// The closed loop of a result.

#include <algorithm>
#include <cmath>

#include "base/monitor.hpp"
#include "base/refuse.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "control/grid/closed_loop.hpp"
#include "control/level_set/calls.hpp"
#include "control/level_set/steering.hpp"
#include "control/level_set/timeline.hpp"

namespace bellmanite::level_set {
namespace {

using control::ReachableSet;
using control::ReachSimulation;
using control::Trajectory;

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
  std::vector<double> inside;
  const auto batch_of = [&](const detail::LiveRuns& live) {
    inside = wrapped(grid, live.states);
    return ReachBatch{std::ssize(live.runs), start_time + direction * live.time, inside};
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
    batch.controls = control;
    steer(set, batch, std::max(duration, length) - live.time, inputs);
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

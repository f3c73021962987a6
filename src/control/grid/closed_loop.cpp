#include "control/grid/closed_loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

void append_column(std::span<const double> table, std::size_t columns, std::size_t column,
                   int first_row, int rows, std::vector<double>& out) {
  for (int row = first_row; row < first_row + rows; ++row) {
    out.push_back(table[row * columns + column]);
  }
}

template <typename T>
void drop_ended_columns(std::vector<T>& table, std::span<const std::uint8_t> ends) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < table.size(); ++at) {
    if (ends[at % ends.size()] == 0) table[kept++] = table[at];
  }
  table.resize(kept);
}

/// The states after the step. Adds to each run's total.
std::vector<double> runge_kutta_step(const ClosedLoop& loop, const LiveRuns& now, double step,
                                     std::vector<control::Trajectory>& trajectories) {
  constexpr std::array kAhead{0.0, 0.5, 0.5, 1.0};
  constexpr std::array kWeights{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  std::vector<double> next(now.states.begin(), now.states.end());
  std::vector<double> trial(next.size());
  std::vector<double> rates(next.size());
  std::vector<double> totals(now.runs.size());
  for (std::size_t stage = 0; stage < kAhead.size(); ++stage) {
    const double ahead = kAhead[stage] * step;
    const double weight = kWeights[stage] * step;
    for (std::size_t at = 0; at < next.size(); ++at) trial[at] = now.states[at] + ahead * rates[at];
    std::ranges::fill(totals, 0);
    loop.dynamics({now.time + ahead, now.runs, trial, now.inputs}, rates, totals);
    for (std::size_t at = 0; at < next.size(); ++at) next[at] += weight * rates[at];
    for (std::size_t i = 0; i < totals.size(); ++i) {
      trajectories[now.runs[i]].total += weight * totals[i];
    }
  }
  return next;
}

}  // namespace

std::vector<control::Trajectory> follow(const control::Grid& grid, const ClosedLoop& loop,
                                        std::span<const double> starts, double duration,
                                        double step, Monitor& monitor, double start_time) {
  const int dimensions = grid.dimensions();
  if (starts.size() % dimensions != 0) {
    refuse("a state has {} components on this grid, not {}", dimensions, starts.size());
  }
  if (!(duration >= 0) || std::isinf(duration)) {
    refuse("the duration must be finite and at least 0, not {}", duration);
  }
  if (!(step > 0)) refuse("the step must be positive, not {}", step);
  std::vector<std::int64_t> runs(starts.size() / dimensions);
  if (runs.empty()) return {};
  std::iota(runs.begin(), runs.end(), 0);
  const int num_inputs = loop.controls + loop.disturbances;
  const double count = duration == 0 ? 0 : std::max(1.0, std::ceil(duration / step - 1e-9));
  require_memory(16 * (count + 1) * runs.size() * (1 + dimensions + num_inputs), "the simulation");
  const auto steps = static_cast<std::int64_t>(count);
  monitor.progress.total_iterations = steps;

  std::vector<control::Trajectory> trajectories(runs.size());
  std::vector<double> states(starts.begin(), starts.end());
  std::vector<double> inputs;
  std::vector<std::uint8_t> ends;
  for (std::int64_t done = 0;; ++done) {
    const double time = done == 0 ? start_time : start_time + duration * (done / count);
    const std::size_t live = runs.size();
    for (std::size_t i = 0; i < live; ++i) {
      control::Trajectory& run = trajectories[runs[i]];
      run.times.push_back(time);
      append_column(states, live, i, 0, dimensions, run.states);
      const auto state = std::span(run.states).last(dimensions);
      if (!std::ranges::all_of(state, [](double x) { return std::isfinite(x); })) {
        refuse("at time {:.6g} the state {} is not finite", time, grid.describe(state));
      }
    }
    inputs.assign(num_inputs * live, 0);
    ends.assign(live, 0);
    loop.feedback({time, runs, states, {}}, inputs, ends);
    for (std::size_t i = 0; i < live; ++i) {
      control::Trajectory& run = trajectories[runs[i]];
      append_column(inputs, live, i, 0, loop.controls, run.controls);
      append_column(inputs, live, i, loop.controls, loop.disturbances, run.disturbances);
      run.ended = ends[i] != 0;
    }
    drop_ended_columns(runs, ends);
    if (done == steps || runs.empty()) return trajectories;
    drop_ended_columns(states, ends);
    drop_ended_columns(inputs, ends);

    const LiveRuns now{time, runs, states, inputs};
    std::vector<double> next = runge_kutta_step(loop, now, duration / count, trajectories);
    if (loop.settle) loop.settle(now, duration / count, next);
    states = std::move(next);
    monitor.progress.iterations = done + 1;
    monitor.poll();
  }
}

}  // namespace bellmanite::detail

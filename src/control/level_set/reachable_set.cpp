// The values of a result, and their error.

#include "bellmanite/control/reachable_set.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/refuse.hpp"
#include "control/level_set/calls.hpp"
#include "control/level_set/neighbours.hpp"
#include "control/level_set/timeline.hpp"

namespace bellmanite::level_set {
namespace {

double value_among(const control::Corners& corners, const std::vector<double>& values) {
  double sum = 0;
  for (int k = 0; k < corners.count; ++k) sum += corners.weights[k] * values[corners.points[k]];
  return sum;
}

Grid halved(const Grid& grid) {
  std::vector<control::Axis> axes = grid.axes();
  for (int index = 0; index < grid.dimensions(); ++index) {
    control::Axis& axis = axes[index];
    if (axis.points < 5) {
      detail::refuse("axis {} has {} points; estimating the error needs 5", index, axis.points);
    }
    axis.points = (axis.points + 1) / 2;
  }
  return Grid(std::move(axes));
}

/// Whether a neighbour of a point is on the other side of 0.
bool is_at_boundary(const Grid& grid, const std::vector<double>& values, std::int64_t point) {
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    for (const std::int64_t other : neighbours(grid, point, axis)) {
      if ((values[other] <= 0) != (values[point] <= 0)) return true;
    }
  }
  return false;
}

}  // namespace

Moment moment_of(const control::ReachHistory& history, double duration) {
  const std::vector<double>& kept = history.durations;
  const auto after = std::min<std::size_t>(std::ranges::lower_bound(kept, duration) - kept.begin(),
                                           kept.size() - 1);
  if (after == 0 || duration >= kept[after]) return {after, after, 0};
  return {after - 1, after, (duration - kept[after - 1]) / (kept[after] - kept[after - 1])};
}

double duration_at(const control::ReachableSet& set, std::optional<double> time) {
  const ReachProblem& problem = set.problem();
  const double covered = set.history().durations.back();
  if (!time) return covered;
  const double duration = other_clock(problem, *time);
  const double slack = 1e-9 * problem.horizon;
  if (!(duration >= -slack && duration <= covered + slack)) {
    const double start = other_clock(problem, 0);
    const double end = other_clock(problem, covered);
    detail::refuse("time is {}; the set is known from {} to {}", *time, std::min(start, end),
                   std::max(start, end));
  }
  return std::clamp(duration, 0.0, covered);
}

double first_inside(const control::ReachableSet& set, std::span<const double> state) {
  const control::ReachHistory& history = set.history();
  const control::Corners corners = set.problem().grid.corners(state);
  double before = 0;
  for (std::size_t k = 0; k < history.durations.size(); ++k) {
    const double value = value_among(corners, history.snapshots[k]);
    if (value <= 0) {
      if (k == 0) return 0;
      return std::lerp(history.durations[k - 1], history.durations[k], before / (before - value));
    }
    before = value;
  }
  return HUGE_VAL;
}

std::int64_t batch_size(const Grid& grid, std::span<const double> states) {
  if (states.size() % grid.dimensions() != 0) {
    detail::refuse("{} numbers are not states of {} dimensions", states.size(), grid.dimensions());
  }
  return std::ssize(states) / grid.dimensions();
}

}  // namespace bellmanite::level_set

namespace bellmanite::control {

ReachableSet::ReachableSet(ReachProblem problem, std::shared_ptr<const ReachHistory> history)
    : problem_(std::move(problem)), history_(std::move(history)) {
  level_set::check(problem_);
  const auto is_on_grid = [&](const std::vector<double>& values) {
    return std::ssize(values) == problem_.grid.size();
  };
  const auto is_whole = [&](const std::vector<std::vector<double>>& series) {
    return series.size() == history_->durations.size() && std::ranges::all_of(series, is_on_grid);
  };
  if (!history_ || history_->durations.empty() || !is_on_grid(history_->arrivals) ||
      !is_whole(history_->snapshots) || !(history_->fronts.empty() || is_whole(history_->fronts))) {
    detail::refuse("the history must have values on the problem's grid for each of its durations");
  }
}

std::vector<double> ReachableSet::values_at(double time) const {
  const auto moment = level_set::moment_of(*history_, level_set::duration_at(*this, time));
  std::vector<double> mixed = history_->snapshots[moment.before];
  const std::vector<double>& late = history_->snapshots[moment.after];
  for (std::size_t i = 0; i < mixed.size(); ++i) mixed[i] = moment.mix(mixed[i], late[i]);
  return mixed;
}

std::vector<double> ReachableSet::value(std::span<const double> states,
                                        std::optional<double> time) const {
  const auto moment = level_set::moment_of(*history_, level_set::duration_at(*this, time));
  std::vector<double> found(level_set::batch_size(problem_.grid, states));
  for (std::int64_t i = 0; i < std::ssize(found); ++i) {
    const Corners corners =
        problem_.grid.corners(level_set::column_of(states, std::ssize(found), i));
    found[i] = moment.mix(level_set::value_among(corners, history_->snapshots[moment.before]),
                          level_set::value_among(corners, history_->snapshots[moment.after]));
  }
  return found;
}

std::vector<double> ReachableSet::time_to_reach(std::span<const double> states) const {
  std::vector<double> found(level_set::batch_size(problem_.grid, states));
  for (std::int64_t i = 0; i < std::ssize(found); ++i) {
    const std::vector<double> state = level_set::column_of(states, std::ssize(found), i);
    // The arrivals know every time step, but only the values know the boundary within a cell.
    const double by_values = level_set::first_inside(*this, state);
    const double by_steps =
        level_set::value_among(problem_.grid.corners(state), history_->arrivals);
    found[i] = by_values == 0 || std::isinf(by_steps) ? by_values : by_steps;
  }
  return found;
}

ReachGridError ReachableSet::grid_error(const ReachOptions& options) const {
  if (!history_->converged) detail::refuse("the solve stopped at a limit, before its horizon");
  ReachProblem coarse_problem = problem_;
  coarse_problem.grid = level_set::halved(problem_.grid);
  ReachOptions unlimited = options;
  unlimited.max_iterations.reset();
  unlimited.time_limit.reset();
  unlimited.snapshots = 1;
  const ReachableSet coarse = reachable_set(std::move(coarse_problem), unlimited);

  ReachGridError error{.grid = coarse.problem().grid, .differences = {}};
  const std::vector<double> fine = value(error.grid.states());
  for (std::int64_t i = 0; i < error.grid.size(); ++i) {
    const double difference = std::abs(fine[i] - coarse.values()[i]);
    error.differences.push_back(difference);
    error.largest = std::max(error.largest, difference);
    if (difference > error.at_boundary &&
        (level_set::is_at_boundary(error.grid, fine, i) ||
         level_set::is_at_boundary(error.grid, coarse.values(), i))) {
      error.at_boundary = difference;
    }
    if ((fine[i] <= 0) != (coarse.values()[i] <= 0)) ++error.misplaced;
  }
  error.misplaced /= static_cast<double>(error.grid.size());
  return error;
}

}  // namespace bellmanite::control

#include "control/level_set/steering.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/refuse.hpp"
#include "control/level_set/calls.hpp"
#include "control/level_set/timeline.hpp"

namespace bellmanite::level_set {
namespace {

using control::ReachableSet;

/// Where two ways are equally good, as straight behind an obstacle, the value has a ridge, and its
/// mean gradient leads along neither. This moves such a state a cell down the ridge's steepest
/// side or, for one who avoids the target, up out of a valley.
template <class Value>
void leave_crease(const Grid& grid, bool seeks, std::vector<double>& state, const Value& value_at) {
  // A smooth level set bends as much only if its radius is a few cells.
  constexpr double kSharp = 0.25;
  const double sense = seeks ? -1 : 1;
  const double here = value_at(state);
  std::array<double, control::kMaxDimensions> down{};
  std::array<double, control::kMaxDimensions> up{};
  double slope = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const double own = state[axis];
    bool is_inside = true;
    for (const int side : {-1, 1}) {
      state[axis] = own + side * grid.spacing(axis);
      is_inside = is_inside && grid.contains(state);
      (side < 0 ? down : up)[axis] = sense * (value_at(state) - here);
    }
    state[axis] = own;
    slope = std::hypot(slope, (up[axis] - down[axis]) / 2);
    if (!is_inside) down[axis] = up[axis] = 0;
  }

  double most = 0;
  int best_axis = 0;
  int best_side = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    if (!(up[axis] + down[axis] > kSharp * slope)) continue;
    for (const int side : {1, -1}) {
      const double gain = (side < 0 ? down : up)[axis];
      if (gain > most) most = gain, best_axis = axis, best_side = side;
    }
  }
  state[best_axis] += best_side * grid.spacing(best_axis);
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

/// The gradients p for which a minimising control makes p . f least, as the side sees them that
/// seeks the target or avoids it.
std::vector<double> steering_gradients(const ReachableSet& set, const ReachBatch& batch,
                                       double duration, bool seeks) {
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
    std::vector<double> state = column_of(batch.states, batch.size, i);
    const Moment moment =
        moment_of(history, hurries ? std::min(duration, first_inside(set, state)) : duration);
    leave_crease(problem.grid, seeks, state, [&](std::span<const double> at) {
      return moment.mix(problem.grid.interpolate(snapshots[moment.before], at),
                        problem.grid.interpolate(snapshots[moment.after], at));
    });
    problem.grid.gradient(snapshots[moment.before], state, {early.data(), dimensions});
    problem.grid.gradient(snapshots[moment.after], state, {late.data(), dimensions});
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      gradients[axis * batch.size + i] =
          (problem.forward ? -1 : 1) * moment.mix(early[axis], late[axis]);
    }
  }
  return gradients;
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

}  // namespace

std::vector<double> wrapped(const Grid& grid, std::span<const double> states) {
  std::vector<double> inside(states.begin(), states.end());
  const std::int64_t size = batch_size(grid, states);
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    for (std::int64_t i = 0; i < size; ++i) {
      double& x = inside[axis * size + i];
      if (!std::isfinite(x)) {
        detail::refuse("the state {} is not finite", grid.describe(column_of(states, size, i)));
      }
      if (grid.axes()[axis].periodic) x = grid.confine(axis, x);
    }
  }
  return inside;
}

void steer(const ReachableSet& set, ReachBatch batch, double duration, std::span<double> inputs) {
  const ReachProblem& problem = set.problem();
  const auto choose_as = [&](bool seeks) {
    const std::vector<double> gradients = steering_gradients(set, batch, duration, seeks);
    ReachBatch asked = batch;
    asked.gradients = gradients;
    choose_inputs(problem, asked, inputs);
  };
  const std::span<double> controls = inputs.first(controls_of(problem).components() * batch.size);
  std::ranges::copy(batch.controls, controls.begin());
  if (batch.controls.empty() && !controls.empty()) choose_as(problem.minimize);
  if (controls.size() == inputs.size()) return;
  const std::vector<double> chosen(controls.begin(), controls.end());
  batch.controls = chosen;
  choose_as(!problem.minimize);
}

}  // namespace bellmanite::level_set

namespace bellmanite::control {

std::vector<double> ReachableSet::inputs(std::span<const double> states,
                                         std::optional<double> time) const {
  const double duration = level_set::duration_at(*this, time);
  const std::vector<double> inside = level_set::wrapped(problem_.grid, states);
  const ReachBatch batch{level_set::batch_size(problem_.grid, states),
                         level_set::other_clock(problem_, duration), inside};
  std::vector<double> chosen(batch.size * (level_set::controls_of(problem_).components() +
                                           level_set::disturbances_of(problem_).components()));
  level_set::steer(*this, batch, duration, chosen);
  return chosen;
}

}  // namespace bellmanite::control

#include "control/level_set/calls.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "base/refuse.hpp"
#include "control/level_set/kernels.hpp"

namespace bellmanite::level_set {
namespace {

using detail::refuse;

constexpr int kMostComponents = 64;
constexpr int kMostInputPoints = 4096;

bool all_finite(std::span<const double> numbers) {
  // No early exit, so that it is vectorised: only the largest exponent carries into the sign.
  constexpr std::uint64_t kExponent = 0x7FFULL << 52;
  std::uint64_t carries = 0;
  for (const double number : numbers) {
    carries |= (__builtin_bit_cast(std::uint64_t, number) & kExponent) + (1ULL << 52);
  }
  return carries >> 63 == 0;
}

void require_components(std::int64_t components) {
  if (components < 1 || components > kMostComponents) {
    refuse("an input has {} components; it must have 1 to {}", components, kMostComponents);
  }
}

void check_affine_input(const ReachFunction& matrix, const InputSet& set, const char* name) {
  if (set.shape() == InputSet::Shape::kFinite) {
    refuse("affine dynamics take {}s in a box or a ball; general ones take a finite set", name);
  }
  if (static_cast<bool>(matrix.fill) != (set.components() > 0)) {
    refuse("give both {0}_matrix and {0}s, or neither", name);
  }
}

std::string listed(const char* name, std::span<const double> table, std::int64_t size,
                   std::int64_t index) {
  std::string text;
  for (const double number : column_of(table, size, index)) {
    text += fmt::format("{}{:g}", text.empty() ? "" : ", ", number);
  }
  return text.empty() ? text : std::string(", ") + name + " (" + text + ")";
}

}  // namespace

void check(const ReachProblem& problem) {
  if (!(problem.horizon >= 0 && std::isfinite(problem.horizon))) {
    refuse("horizon is {}; it must be a finite number, at least 0", problem.horizon);
  }
  if (!problem.target.fill) refuse("the problem has no target");
  for (int axis = 0; axis < problem.grid.dimensions(); ++axis) {
    const control::Axis& along = problem.grid.axes()[axis];
    if (along.periodic && along.points < kWidestReach) {
      refuse("axis {} is periodic, so it needs at least {} points", axis, kWidestReach);
    }
  }
  if (const auto* affine = std::get_if<AffineDynamics>(&problem.dynamics)) {
    check_affine_input(affine->control_matrix, affine->controls, "control");
    check_affine_input(affine->disturbance_matrix, affine->disturbances, "disturbance");
  } else if (!std::get<GeneralDynamics>(problem.dynamics).velocity.fill) {
    refuse("the dynamics have no velocity");
  }
}

const InputSet& controls_of(const ReachProblem& problem) {
  return std::visit([](const auto& of) -> const InputSet& { return of.controls; },
                    problem.dynamics);
}

const InputSet& disturbances_of(const ReachProblem& problem) {
  return std::visit([](const auto& of) -> const InputSet& { return of.disturbances; },
                    problem.dynamics);
}

bool dynamics_vary(const ReachProblem& problem) {
  if (const auto* affine = std::get_if<AffineDynamics>(&problem.dynamics)) {
    return affine->drift.time_varying || affine->control_matrix.time_varying ||
           affine->disturbance_matrix.time_varying;
  }
  const auto& general = std::get<GeneralDynamics>(problem.dynamics);
  return general.velocity.time_varying || general.optimizer.time_varying;
}

bool varies_in_time(const ReachProblem& problem) {
  return dynamics_vary(problem) || problem.obstacle.time_varying ||
         (problem.target.time_varying && !problem.forward);
}

void call(const Grid& grid, const ReachFunction& function, const char* name,
          const ReachBatch& batch, int rows, std::vector<double>& out) {
  out.assign(rows * batch.size, 0);
  if (!function.fill || out.empty()) return;
  function.fill(batch, out);
  if (all_finite(out)) return;
  const std::int64_t at =
      std::ranges::find_if(out, [](double number) { return !std::isfinite(number); }) - out.begin();
  const std::int64_t index = at % batch.size;
  refuse("{} is {}{} at state {}{}{}{}{}", name, std::isnan(out[at]) ? NAN : out[at],
         rows == 1 ? "" : " in entry " + std::to_string(at / batch.size),
         grid.describe(column_of(batch.states, batch.size, index)),
         listed("control", batch.controls, batch.size, index),
         listed("disturbance", batch.disturbances, batch.size, index),
         listed("gradient", batch.gradients, batch.size, index),
         function.time_varying ? listed("time", {&batch.time, 1}, 1, 0) : "");
}

std::vector<double> repeated(std::span<const double> point, std::int64_t size) {
  std::vector<double> table;
  table.reserve(point.size() * size);
  for (const double number : point) table.insert(table.end(), size, number);
  return table;
}

std::vector<double> column_of(std::span<const double> table, std::int64_t size,
                              std::int64_t index) {
  std::vector<double> column(table.size() / size);
  for (std::size_t row = 0; row < column.size(); ++row) column[row] = table[row * size + index];
  return column;
}

}  // namespace bellmanite::level_set

namespace bellmanite::control {

ReachFunction interpolated(Grid grid, std::vector<double> values) {
  if (std::ssize(values) != grid.size()) {
    detail::refuse("there are {} values for a grid of {} points", values.size(), grid.size());
  }
  return [on = std::move(grid), table = std::make_shared<std::vector<double>>(std::move(values))](
             const ReachBatch& batch, std::span<double> out) {
    for (std::int64_t i = 0; i < batch.size; ++i) {
      out[i] = on.interpolate(*table, level_set::column_of(batch.states, batch.size, i));
    }
  };
}

InputSet InputSet::box(const std::vector<double>& low, const std::vector<double>& high) {
  level_set::require_components(std::ssize(low));
  if (low.size() != high.size()) {
    detail::refuse("a box has {} lower ends and {} upper ends", low.size(), high.size());
  }
  InputSet set;
  set.components_ = static_cast<int>(low.size());
  for (int j = 0; j < set.components_; ++j) {
    if (!(low[j] <= high[j] && std::isfinite(high[j] - low[j]))) {
      detail::refuse("a box runs from {} to {}; its ends must be finite and in order", low[j],
                     high[j]);
    }
    set.radii_.push_back((high[j] - low[j]) / 2);
    set.center_.push_back(low[j] + set.radii_[j]);
  }
  return set;
}

InputSet InputSet::ball(std::vector<double> center, double radius) {
  level_set::require_components(std::ssize(center));
  if (!(radius >= 0 && std::isfinite(radius) && level_set::all_finite(center))) {
    detail::refuse("a ball needs a finite center, and a finite radius of at least 0");
  }
  InputSet set;
  set.shape_ = Shape::kBall;
  set.components_ = static_cast<int>(center.size());
  set.radii_.assign(center.size(), radius);
  set.center_ = std::move(center);
  return set;
}

InputSet InputSet::finite(std::vector<double> points, int components) {
  level_set::require_components(components);
  if (points.empty() || points.size() % components != 0 || !level_set::all_finite(points)) {
    detail::refuse("a finite set of inputs needs at least one row of {} finite numbers",
                   components);
  }
  InputSet set;
  set.shape_ = Shape::kFinite;
  set.components_ = components;
  set.points_ = std::move(points);
  return set;
}

std::vector<std::vector<double>> InputSet::points(int samples) const {
  if (samples < 2) detail::refuse("samples is {}; it must be at least 2", samples);
  const bool is_listed = shape_ == Shape::kFinite;
  const double count = is_listed ? std::ssize(points_) / components_  // NOLINT(*-integer-division)
                                 : std::pow(samples, components_);
  if (count > level_set::kMostInputPoints) {
    detail::refuse("an input has {} points to try, and the limit is {}", count,
                   level_set::kMostInputPoints);
  }
  std::vector<std::vector<double>> rows(std::llround(count), std::vector<double>(components_));
  for (int index = 0; index < std::ssize(rows); ++index) {
    std::vector<double>& row = rows[index];
    if (is_listed) {
      std::copy_n(points_.begin() + index * components_, components_, row.begin());
      continue;
    }
    double squares = 0;
    for (int j = components_ - 1, rest = index; j >= 0; --j, rest /= samples) {
      row[j] = 2.0 * (rest % samples) / (samples - 1) - 1;
      squares += row[j] * row[j];
    }
    const double length = shape_ == Shape::kBall ? std::max(1.0, std::sqrt(squares)) : 1;
    for (int j = 0; j < components_; ++j) row[j] = center_[j] + radii_[j] * row[j] / length;
  }
  return rows;
}

}  // namespace bellmanite::control

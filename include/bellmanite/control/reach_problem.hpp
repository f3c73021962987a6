#pragma once

// The question that `reachable_set` answers. A set is given by a function that is at most 0 inside
// it, best a signed distance.

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "bellmanite/control/grid.hpp"

namespace bellmanite::control {

/// Many states at one time. Each table has a row of `size` numbers for each component.
struct ReachBatch {
  std::int64_t size = 0;
  double time = 0;
  std::span<const double> states{};
  /// For GeneralDynamics::velocity.
  std::span<const double> controls{};
  std::span<const double> disturbances{};
  /// For GeneralDynamics::optimizer.
  std::span<const double> gradients{};

  [[nodiscard]] double x(int axis, std::int64_t i) const { return states[axis * size + i]; }
};

/// Fills a table that has a row for each component of its answer, and starts as all 0. It is called
/// on the calling thread only. An answer that is not finite is an InputError that names the state.
struct ReachFunction {
  ReachFunction() = default;
  /// Unless `varies`, the function is tabulated once and must ignore the batch's time.
  template <std::invocable<const ReachBatch&, std::span<double>> Fill>
  ReachFunction(Fill function, bool varies = false)
      : fill(std::move(function)), time_varying(varies) {}

  std::function<void(const ReachBatch&, std::span<double>)> fill{};
  bool time_varying = false;
};

/// The function that interpolates values on a grid.
ReachFunction interpolated(Grid grid, std::vector<double> values);

/// Where a control or a disturbance lies. By default it has no components.
struct InputSet {
  enum class Shape : std::uint8_t { kBox, kBall, kFinite };

  static InputSet box(const std::vector<double>& low, const std::vector<double>& high);
  static InputSet ball(std::vector<double> center, double radius);
  /// `points` has a row of `components` numbers for each.
  static InputSet finite(std::vector<double> points, int components = 1);

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] int components() const { return components_; }
  /// Of a box or ball, by component.
  [[nodiscard]] const std::vector<double>& center() const { return center_; }
  [[nodiscard]] const std::vector<double>& radii() const { return radii_; }
  /// The rows of a finite set; or a lattice of `samples` to a component, ends included, whose
  /// points outside a ball are drawn in to its surface. More than 4,096 points are an InputError.
  [[nodiscard]] std::vector<std::vector<double>> points(int samples) const;

 private:
  Shape shape_ = Shape::kBox;
  int components_ = 0;
  std::vector<double> center_;
  std::vector<double> radii_;
  std::vector<double> points_;
};

/// dx/dt = drift(x) + control_matrix(x) u + disturbance_matrix(x) d, with u and d in boxes or
/// balls. The best inputs have a closed form, so this is exact and the fastest.
struct AffineDynamics {
  /// By default 0.
  ReachFunction drift{};
  /// Entry (i, j) of a matrix is row i * components + j of the table.
  ReachFunction control_matrix{};
  InputSet controls{};
  ReachFunction disturbance_matrix{};
  InputSet disturbances{};
};

/// dx/dt = velocity(x, u, d). Every pair of a control and a disturbance is tried at every point.
struct GeneralDynamics {
  ReachFunction velocity{};
  InputSet controls{};
  InputSet disturbances{};
  /// For boxes and balls: see InputSet::points.
  int samples = 9;
  /// Optional: the control and then the disturbance that are best for the rate p . velocity, where
  /// p is the batch's gradient. It is called at each stage, and the samples then only bound the
  /// speed.
  ReachFunction optimizer{};
};

/// Time runs from 0 to `horizon`. The control and the disturbance are opposed, and the disturbance
/// chooses second. With s the time to go, the value solves
///
///     dV/ds = min_u max_d grad V . f(x, u, d),    V = target at s = 0,
///
/// and is kept from rising in a tube, and at or above -obstacle. The set is where V <= 0.
struct ReachProblem {
  Grid grid;
  std::variant<AffineDynamics, GeneralDynamics> dynamics{};
  /// The set to reach; or, forward, the set to start from.
  ReachFunction target{};
  double horizon = 0;
  /// Optional: a run counts only until it enters this set.
  ReachFunction obstacle{};
  /// Whether the target counts at any time, or only at the horizon.
  bool tube = true;
  /// Where runs from the target get to, in place of where runs to it come from.
  bool forward = false;
  /// Whether the control seeks the target. If not, min and max change places, and the set holds the
  /// states from which the disturbance can force the target on it.
  bool minimize = true;
};

}  // namespace bellmanite::control

#pragma once

// Reachable sets and tubes, by the level-set method.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/control/grid.hpp"
#include "bellmanite/control/reach_problem.hpp"
#include "bellmanite/control/trajectory.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::control {

/// The differences in space. A number is the order where the value is smooth. In time they take TVD
/// Runge-Kutta steps of orders 1, 2, 3 and 3.
enum class ReachScheme : std::uint8_t { kUpwind1 = 1, kEno2 = 2, kWeno3 = 3, kWeno5 = 5 };

struct ReachOptions {
  ReachScheme scheme = ReachScheme::kWeno5;
  /// About twice as fast, and its rounding is far below the error of most grids.
  bool single_precision = false;
  /// The share of a cell that the fastest state crosses in a step, above 0 and at most 1.
  double cfl = 0.75;
  /// What WENO adds to its measures of roughness, as a squared slope. By default a millionth of the
  /// squared largest step between neighbours of the first values, so that units do not matter.
  std::optional<double> epsilon{};
  /// In about how many even intervals of time the values are kept. By default 32, or as few as 4 to
  /// stay within 256 MB. The last values do not depend on it.
  std::optional<std::int64_t> snapshots{};
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
  /// Reaching either limit returns quietly, with `converged` false and a part of the horizon.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};  ///< In seconds.
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

/// What the time steps found. A duration counts back from the horizon, or forward from 0.
struct ReachHistory {
  /// From 0 up.
  std::vector<double> durations;
  /// The values on the grid at each of them.
  std::vector<std::vector<double>> snapshots;
  /// For a forward tube that varies in time, the values of the sets that it unites. Else empty.
  std::vector<std::vector<double>> fronts;
  /// For each point, the least duration at which it is in the set, or infinity.
  std::vector<double> arrivals;
  /// Whether the whole horizon was covered.
  bool converged = false;
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// The distance to the answer on a grid with half the points along each axis. It exceeds the finer
/// grid's error wherever that falls at first order or faster, but it is no bound.
struct ReachGridError {
  Grid grid;
  /// On that grid.
  std::vector<double> differences;
  double largest = 0;
  /// The largest beside the set's boundary. This is a length, if the value is a distance there.
  double at_boundary = 0;
  /// The share of points that only one of the two answers has in its set.
  double misplaced = 0;
};

struct ReachSimulation {
  /// When the runs are at the states given.
  std::optional<double> time{};
  /// By default, to the horizon. If nothing varies in time, a backward problem may run for longer.
  std::optional<double> duration{};
  /// By default half the solver's mean step, and at most a two-hundredth of the horizon.
  std::optional<double> step{};
  /// Feedback laws to follow in place of the optimal ones.
  ReachFunction control{};
  ReachFunction disturbance{};
  std::function<void(const Progress&)> progress{};
};

/// The value and the optimal feedback, at a state or a batch of them. It is immutable.
///
/// A `time` is on the problem's clock. By default it is where the set is complete: 0, or the
/// horizon for a forward problem. Values are multilinear in the state and linear between snapshots,
/// and a state outside the grid is taken as the nearest one inside.
class ReachableSet {
 public:
  /// From a history that was kept. One that does not fit the grid is an InputError.
  ReachableSet(ReachProblem problem, std::shared_ptr<const ReachHistory> history);

  [[nodiscard]] const ReachProblem& problem() const { return problem_; }
  [[nodiscard]] const ReachHistory& history() const { return *history_; }
  /// On the grid.
  [[nodiscard]] const std::vector<double>& values() const { return history_->snapshots.back(); }
  [[nodiscard]] std::vector<double> values_at(double time) const;

  [[nodiscard]] std::vector<double> value(std::span<const double> states,
                                          std::optional<double> time = {}) const;
  /// The least duration at which each state is in the set, or infinity.
  [[nodiscard]] std::vector<double> time_to_reach(std::span<const double> states) const;
  /// A row for each component of the optimal control, and then of the disturbance. In a tube where
  /// nothing varies in time, the side that seeks the target takes the quickest way. Between two
  /// ways that are equally good, it picks one.
  [[nodiscard]] std::vector<double> inputs(std::span<const double> states,
                                           std::optional<double> time = {}) const;

  /// Runs the closed loop from each state. In a tube a run ends at the target. Its `total` is the
  /// game's outcome, at most 0 if it met the target before any obstacle. For a forward problem
  /// these are the runs that lead to the states.
  [[nodiscard]] std::vector<Trajectory> simulate(std::span<const double> states,
                                                 const ReachSimulation& options = {}) const;

  /// Solves again, at 2^-(dimensions + 1) of the cost. Give it the options of the first solve.
  [[nodiscard]] ReachGridError grid_error(const ReachOptions& options = {}) const;

 private:
  ReachProblem problem_;
  std::shared_ptr<const ReachHistory> history_;
};

/// Solves the problem's equation with Lax-Friedrichs dissipation at each point's own top speed.
/// Past an end of the grid, values go on away from 0. The answer approximates, with no bound. A
/// step costs time in proportion to the points, and there are horizon * max sum(speed / spacing) /
/// cfl of them.
ReachableSet reachable_set(ReachProblem problem, const ReachOptions& options = {});

/// The distance to where `values` are 0, with their sign: the solution of |grad d| = 1 by
/// first-order fast marching, in time n log n. It makes a good target or obstacle of any function.
std::vector<double> signed_distance(const Grid& grid, std::span<const double> values,
                                    const std::function<void(const Progress&)>& progress = {});

}  // namespace bellmanite::control

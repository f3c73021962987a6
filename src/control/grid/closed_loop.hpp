#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "bellmanite/control/grid.hpp"
#include "bellmanite/control/trajectory.hpp"

namespace bellmanite::detail {

/// The runs that are still going, at one time. Tables have a row for each component and a column
/// for each of `runs`, so that one call of a vectorised function serves them all.
struct LiveRuns {
  double time = 0;
  /// Positions among the starts.
  std::span<const std::int64_t> runs;
  std::span<const double> states;
  /// The controls, and then the disturbances. Not yet set in `feedback`.
  std::span<const double> inputs;
};

struct ClosedLoop {
  int controls = 0;
  int disturbances = 0;
  /// Fills the inputs, and sets `ends` to 1 for a run that ends here.
  std::function<void(const LiveRuns&, std::span<double> inputs, std::span<std::uint8_t> ends)>
      feedback{};
  /// Fills the rates of the states. `totals`, which starts as 0, is the rate of Trajectory::total.
  std::function<void(const LiveRuns&, std::span<double> rates, std::span<double> totals)>
      dynamics{};
  /// Optional: changes the states after a step from the runs given, for noise and walls.
  std::function<void(const LiveRuns&, double step, std::span<double> next)> settle{};
};

/// Runs the loop from a batch of starts for `duration`, in equal steps of at most `step`. Inputs
/// are held over a step, which is one of the classical fourth-order Runge-Kutta method. A state
/// that is not finite, a bad duration or step, and more rows than memory holds are InputErrors.
std::vector<control::Trajectory> follow(const control::Grid& grid, const ClosedLoop& loop,
                                        std::span<const double> starts, double duration,
                                        double step, Monitor& monitor, double start_time = 0);

}  // namespace bellmanite::detail

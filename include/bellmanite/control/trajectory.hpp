#pragma once

#include <cstdint>
#include <vector>

namespace bellmanite::control {

/// One run of a closed loop. Each table has a row for each of `times`.
struct Trajectory {
  std::vector<double> times;
  /// A periodic coordinate is not wrapped, so that it stays continuous.
  std::vector<double> states;
  /// What the feedback gave at each time. It is held until the next.
  std::vector<double> controls;
  /// In a game against a disturbance; otherwise empty.
  std::vector<double> disturbances;
  /// With regime switching; otherwise empty.
  std::vector<std::int32_t> regimes;
  /// The discounted cost or reward of the whole run, where the problem has one.
  double total = 0;
  /// Whether the problem ended the run, as a target does, before its time was up.
  bool ended = false;
};

}  // namespace bellmanite::control

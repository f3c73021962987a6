#pragma once

#include <span>
#include <vector>

#include "base/rounding.hpp"
#include "games/simplex.hpp"

namespace bellmanite::games {

struct MinimaxValue {
  double value = 0;
  /// What the strategies are proven to guarantee, once they are rescaled exactly.
  double lower = 0;
  double upper = 0;
  /// The size of the terms of the value, which may have cancelled.
  double magnitude = 0;
  /// Whether strategies in doubles can do little better.
  bool is_tight = false;
};

/// Solves matrix games one after another, and keeps its memory between them.
///
/// It looks for a saddle point, and then tries ever dearer ways until the bounds are tight or near
/// enough: doubles, doubles on balanced rows and columns, and long floats.
class MinimaxSolver {
 public:
  /// The finite payoffs have a row for each of x, and a column for each of y.
  MinimaxValue solve(std::span<const double> payoffs, std::span<double> x, std::span<double> y);

  /// The distance between the bounds at which the dearer ways are not tried.
  double absolute_tolerance = 0;
  double relative_tolerance = 0;
  /// Whether to try all the ways in doubles, which are cheap, before settling for near enough.
  bool is_thorough = false;
  Interruption interruption;

 private:
  /// Sets the best pure strategies, and says whether they are optimal.
  bool find_saddle();
  void frame_evenly();
  void frame_balanced();
  template <typename Number>
  bool attempt(Simplex<Number>& simplex, double tilt, bool may_settle);
  template <typename Number>
  bool attempt_both_sides(Simplex<Number> simplex);
  /// Keeps each trial strategy if it is proven better than the one held.
  void judge_trials(bool are_optimal);
  [[nodiscard]] double slack() const;
  [[nodiscard]] bool is_near_enough() const;

  FramedGame game_;
  std::span<double> x_;
  std::span<double> y_;
  MinimaxValue best_;
  Simplex<double> in_doubles_;
  std::vector<double> trial_x_;
  std::vector<double> trial_y_;
  std::vector<double> column_maxima_;
  /// Those that the last trial played.
  std::vector<int> rows_;
  std::vector<int> columns_;
};

}  // namespace bellmanite::games

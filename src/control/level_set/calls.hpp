#pragma once

// Checking a problem, and calling its functions.

#include <cstdint>
#include <span>
#include <vector>

#include "bellmanite/control/reach_problem.hpp"

namespace bellmanite::level_set {

using control::AffineDynamics;
using control::GeneralDynamics;
using control::Grid;
using control::InputSet;
using control::ReachBatch;
using control::ReachFunction;
using control::ReachProblem;

void check(const ReachProblem& problem);

const InputSet& controls_of(const ReachProblem& problem);
const InputSet& disturbances_of(const ReachProblem& problem);
bool dynamics_vary(const ReachProblem& problem);
/// Whether the dynamics, the target or the obstacle do.
bool varies_in_time(const ReachProblem& problem);

/// The problem's time after `duration` of the solver's, and the reverse.
inline double other_clock(const ReachProblem& problem, double duration) {
  return problem.forward ? duration : problem.horizon - duration;
}

/// Sets `out` to the function's table of `rows` rows, which is checked to be finite.
void call(const Grid& grid, const ReachFunction& function, const char* name,
          const ReachBatch& batch, int rows, std::vector<double>& out);

/// A table whose `size` columns are all `point`.
std::vector<double> repeated(std::span<const double> point, std::int64_t size);

/// One state, control or the like from a table with `size` columns.
std::vector<double> column_of(std::span<const double> table, std::int64_t size, std::int64_t index);

}  // namespace bellmanite::level_set

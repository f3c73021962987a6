#pragma once

// Solving a Part in which every state can get to the sink for sure, all rewards are finite, and a
// policy that never gets there is worth -inf.

#include <optional>
#include <vector>

#include "solvers/tolerance.hpp"
#include "solvers/undiscounted/part.hpp"

namespace bellmanite::detail {

struct Answer {
  /// The lower bounds hold for the choices.
  std::vector<Interval> bounds;
  std::vector<std::int32_t> choices;
};

/// Gauss-Seidel sweeps in the order of the states. Nothing unless they converge quickly. `settled`
/// has the value of each state that is known already, and NaN for the rest, which begin at `start`.
std::optional<Answer> solve_by_sweeps(const Part& part, std::span<const double> settled,
                                      double start, const Tolerance& tolerance, Context& context);

/// Policy iteration with each policy eliminated, from `choices`, which must get to the sink.
/// Nothing if an elimination is over the budget, or no upper bound can be proven and `cap`, one
/// that is known beforehand, is infinite.
std::optional<Answer> solve_by_elimination(const Part& part, std::vector<std::int32_t> choices,
                                           double budget, double cap, Context& context);

/// The same for runs too long for values in doubles to tell the actions apart. Nothing if an
/// elimination is over the budget, or no upper bound can be proven.
std::optional<Answer> solve_by_differences(const Part& part, std::vector<std::int32_t> choices,
                                           double budget, Context& context);

/// For runs too long for any comparison of single steps: eliminates every policy made of the
/// actions that cannot be told from `choices`. Nothing if there are too many.
std::optional<Answer> solve_by_enumeration(const Part& part, std::span<const std::int32_t> choices,
                                           Context& context);

/// On the operator, by the method in the options. Nothing if no bounds can be proven. If `tight`,
/// they are as close as rounding allows, whatever the tolerance. It starts from `guess`, or else 0.
std::optional<Answer> solve_by_iteration(const Part& part, std::span<const double> guess,
                                         const SolveOptions& options, bool tight, Context& context);

}  // namespace bellmanite::detail

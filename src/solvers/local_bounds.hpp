#pragma once

// Bounds that are tight in each state beside that state's own value, where span bounds have one
// width for all. They rest on monotonicity: if T U <= U then V* <= U, and if T L >= L then L <= V*,
// and the policy that is greedy for L earns at least L.

#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::detail {

/// The inflation that makes a backup of `values` an upper bound on the exact one, for a direction
/// of +1, or a lower bound, for -1.
Inflation directed_rounding(const EquationFacts& facts, std::span<const double> values,
                            double direction, Ranks& ranks);

/// backed_up = inflation.output(T inflation.input(values)), with an operator that has no shift.
void inflated_backup(Operator& op, std::span<const double> values, Inflation inflation);

/// Proves that all the states whose bounds allow 0 are worth exactly 0, if they are: absorbing
/// goals, or states where it is best to stop. It costs two backups. `choices` is the policy that
/// the lower bounds hold for.
bool prove_zeros(Operator& op, std::span<const std::int32_t> choices, Enclosure& enclosure,
                 Ranks& ranks);

/// Tightens the bounds state by state, as far as the tolerance asks or rounding allows.
Ending tighten_locally(Operator& op, const Tolerance& tolerance, Context& context,
                       std::span<std::int32_t> choices, Enclosure& enclosure);

}  // namespace bellmanite::detail

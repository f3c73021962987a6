#pragma once

#include <optional>
#include <string>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"
#include "solvers/stages.hpp"

namespace bellmanite::detail {

/// Solves the solution's finite-horizon problem, or evaluates `policy` on it if there is one.
/// Returns what to tell the user if accuracy was missed.
std::optional<std::string> backward_induction(const Policy* policy, const SolveOptions& options,
                                              Context& context, Solution& solution);
std::optional<std::string> backward_induction(Stages& stages, const SolveOptions& options,
                                              Context& context, SolutionBase& solution);

}  // namespace bellmanite::detail

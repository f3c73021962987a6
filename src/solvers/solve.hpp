#pragma once

#include <optional>
#include <string>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::detail {

/// Fills in a solution that has its model and criterion: for the optimum, or for `policy` if there
/// is one. Returns what to tell the user if accuracy was missed.
std::optional<std::string> solve_in(Context& context, const Policy* policy,
                                    const SolveOptions& options, Solution& solution);

}  // namespace bellmanite::detail

#pragma once

#include <optional>
#include <string>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"
#include "solvers/methods.hpp"
#include "solvers/place.hpp"

namespace bellmanite::detail {

/// Fills in the values, bounds, policy, method and trace. Returns what to tell the user if accuracy
/// was missed.
std::optional<std::string> solve_discounted(Operator& op, const Steps& steps, const Place& place,
                                            const SolveOptions& options, Context& context,
                                            SolutionBase& solution);
std::optional<std::string> solve_discounted(const Equation& equation, const SolveOptions& options,
                                            Context& context, Solution& solution);

}  // namespace bellmanite::detail

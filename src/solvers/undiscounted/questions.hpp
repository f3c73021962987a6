#pragma once

// The criteria without a discount, put in the solvers' terms. Each fills in the solution's values,
// bounds and policy, and returns what to tell the user if accuracy was missed.

#include <optional>
#include <string>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"
#include "model/graph.hpp"

namespace bellmanite::detail {

/// kTarget or kAvoided for the states where the solution's criterion ends, if it has any.
Mask stops_of(const Solution& solution);

/// `unrestricted` is the equation before any policy was fixed.
std::optional<std::string> answer_total(const Equation& equation, const Equation& unrestricted,
                                        const SolveOptions& options, Context& context,
                                        Solution& solution);
std::optional<std::string> answer_reach(const Equation& equation, const SolveOptions& options,
                                        Context& context, Solution& solution);
std::optional<std::string> answer_reach_within(const Equation& equation, const Policy* policy,
                                               const SolveOptions& options, Context& context,
                                               Solution& solution);
std::optional<std::string> answer_average(const Equation& equation, const SolveOptions& options,
                                          Context& context, Solution& solution);

}  // namespace bellmanite::detail

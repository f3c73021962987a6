#pragma once

// The best long-run mean reward of a model in which it is the same from every state.

#include <optional>
#include <vector>

#include "backends/operator.hpp"
#include "model/graph.hpp"
#include "solvers/methods.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::detail {

struct Gain {
  /// The lower bound holds for the choices, from every state.
  Interval bounds;
  std::vector<std::int32_t> choices;
  /// The bias, but for a constant.
  std::vector<double> relative_values;
};

/// On the operator, from min(T h - h) <= gain <= max(T h - h), which holds for any h (Odoni, 1969).
/// It stops at the tolerance, or where the bounds stop closing, as they do if gains differ by
/// state. An operator that is given starts from its values.
Gain gain_by_iteration(Operator& op, const Steps& steps, const SolveOptions& options,
                       const Tolerance& tolerance, Context& context);
Gain gain_by_iteration(const Equation& equation, const SolveOptions& options,
                       const Tolerance& tolerance, Context& context);

/// Policy iteration with each policy eliminated, for a model whose states can all reach each other.
/// A gain is then the reward between two visits to one state, over the time between them.
std::optional<Gain> gain_by_elimination(const Equation& equation, std::vector<std::int32_t> choices,
                                        const Tolerance& tolerance, double budget,
                                        Context& context);

/// The gain within an end component, by whichever of the two suits. The results follow the order of
/// `states`, and the choices are positions among all of a state's pairs.
Gain gain_within(const Equation& equation, std::span<const StateIndex> states, const Mask& pairs,
                 const SolveOptions& options, const Tolerance& tolerance, Context& context);

inline bool is_within(const Tolerance& tolerance, Interval bounds) {
  return bounds.high - bounds.low <= tolerance.within(bounds.low, bounds.high);
}

}  // namespace bellmanite::detail

#pragma once

#include <vector>

#include "solvers/undiscounted/total.hpp"

namespace bellmanite::detail {

struct Averages {
  /// The lower bounds hold for the choices.
  std::vector<Interval> gains;
  std::vector<std::int32_t> choices;
  std::vector<double> bias;
  Ending ending;
  /// False if a limit of the user's came first.
  bool has_bias = true;
};

/// The best gain from each state, and the bias of a policy that attains it.
///
/// Each end component has a best gain of its own, and a state's is the best mix of them that it can
/// end up in. Among the actions that keep it, the policy takes those that earn most on the way
/// there.
Averages solve_average(const Equation& equation, const SolveOptions& options, Context& context);

}  // namespace bellmanite::detail

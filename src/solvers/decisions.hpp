#pragma once

// What the solutions of all kinds of model share in answering about one decision.

#include <span>
#include <vector>

#include "bellmanite/solution.hpp"

namespace bellmanite::detail {

/// An action's Q, with how far the true one may be from it.
struct Appraisal {
  Explanation::Action action;
  double doubt = 0;
  /// For an average, whether it leads to a worse gain, which no Q makes up for.
  bool loses_gain = false;
};

/// The actions with their gaps, and whether each may be optimal.
std::vector<Explanation::Action> best_first(std::vector<Appraisal> appraisals, bool minimize);

/// A finite horizon has values, but no decisions, at its very end.
void check_step(const SolutionBase& solution, std::int64_t step, bool needs_decision);
double value_at(const SolutionBase& solution, StateIndex state, std::int64_t step);

/// The values that follow the decision of a step; for an average, the bias.
std::span<const double> values_after(const SolutionBase& solution, std::int64_t step);
/// Bounds the error of one of them. The bias has no bounds of its own, so the gain's stand in.
double error_after(const SolutionBase& solution, std::int64_t step, StateIndex state);

}  // namespace bellmanite::detail

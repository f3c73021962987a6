#pragma once

#include <vector>

#include "bellmanite/criteria.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite {

/// The optimal values and policy, with bounds that hold in every state.
///
/// Throws InputError for bad input, and AccuracyError if the tolerance cannot be proven. An
/// iteration costs at most one pass over the transitions, plus the evaluation of one policy.
Solution solve(const Mdp& mdp, const Criterion& criterion, const SolveOptions& options = {});

/// The values of a policy, V(s) = sum_a policy(a | s) Q(s, a), with the same guarantees.
/// Method::kValueIteration evaluates it by plain iteration, and Method::kDirect by elimination.
Solution evaluate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                  const SolveOptions& options = {});

/// How much worse than the optimum a policy is. Never negative.
struct Loss {
  std::vector<double> values;
  /// lower <= the true loss <= upper.
  std::vector<double> lower;
  std::vector<double> upper;
};

/// Compares the results of `evaluate` and `solve` for one model and criterion.
Loss loss(const SolutionBase& evaluation, const SolutionBase& optimum);

}  // namespace bellmanite

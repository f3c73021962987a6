#pragma once

// The models that every back end must solve, and what its answers are held to.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "assertions.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {

struct Case {
  std::string name;
  PlainModel model;
  double discount;
};

inline std::vector<Case> cases() {
  return {{"random", random_model({150, 5, 1, 9}), 0.95},
          {"long rows", random_model({90, 3, 60, 90}), 0.9},
          {"both signs", with_rewards(random_model({70, 3, 2, 4}), 1, -0.75), 0.9},
          {"holes", with_unavailable_actions(with_terminal_states(random_model({99, 4, 2, 6}), 7)),
           0.9},
          {"shapes", inventory(300, 12, 6), 0.98},
          {"diffusion", random_walk(400), 0.9999},
          {"drift", replacement(500), 0.999},
          {"far goal", corridor(90, 3, -1, 0), 0.999},
          {"tiny values", corridor(120, 2, 0, 1), 0.7}};
}

inline void expect_optimal(const Case& problem, const Solution& solution) {
  EXPECT_TRUE(
      encloses(solution, oracle::optimum(problem.model, problem.discount, solution.policy)));
  const oracle::Weights weights = oracle::weights_of(problem.model, solution.policy);
  EXPECT_TRUE(encloses(solution, oracle::evaluate(problem.model, weights, problem.discount)));
  EXPECT_TRUE(is_accurate(solution));
}

/// Both have true bounds, so these must meet.
inline AssertionResult agree(const SolutionBase& left, const SolutionBase& right) {
  if (!left.converged || !right.converged) return AssertionFailure() << "one has not converged";
  for (std::size_t state = 0; state < left.values.size(); ++state) {
    if (left.lower[state] <= right.upper.at(state) && right.lower[state] <= left.upper[state])
      continue;
    return AssertionFailure() << "state " << state << ": " << left.values[state] << " against "
                              << right.values[state];
  }
  return AssertionSuccess();
}

}  // namespace bellmanite::tests

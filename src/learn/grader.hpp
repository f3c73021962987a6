#pragma once

#include <vector>

#include "bellmanite/learn/value_function.hpp"
#include "bellmanite/solution.hpp"
#include "learn/learned.hpp"

namespace bellmanite::learn::detail {

/// The exact solution of the problem that a learner works on.
class Grader {
 public:
  /// Of `solving`, here and below, threads and progress are used.
  Grader(const Learned& problem, const SolveOptions& solving);

  /// It remembers the last policy, since late in training that seldom changes.
  Grade grade(const ValueFunction& learned, const SolveOptions& solving);
  /// The optimal values, or those of the policy that is predicted.
  [[nodiscard]] const std::vector<double>& exact() const { return exact_; }

 private:
  [[nodiscard]] Solution solved(const Policy* policy, const SolveOptions& solving) const;
  [[nodiscard]] double from_start(const std::vector<double>& values) const;
  [[nodiscard]] StochasticPolicy on_model(const Learned& problem) const;

  KnownModel known_;
  double discount_;
  bool minimize_;
  /// The states that are not terminal.
  std::vector<StateIndex> live_;
  std::vector<double> exact_;
  /// The least that the optimum may be worth from the start; the most, when minimising.
  double surely_optimal_ = 0;
  DeterministicPolicy last_policy_;
  double last_value_ = 0;
  double last_regret_ = 0;
};

}  // namespace bellmanite::learn::detail

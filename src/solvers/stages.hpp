#pragma once

#include <optional>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::detail {

/// The equation of each step of a finite horizon, for the optimum or under a policy.
class Stages {
 public:
  /// Checks the criterion, and the size of the policy if there is one.
  Stages(const Solution& problem, const Policy* policy, Context& context);

  /// Makes `step` the current one. Says whether it took a new operator, with no values yet.
  bool go_to(std::int64_t step);
  [[nodiscard]] const Equation& equation() const { return *equation_; }
  [[nodiscard]] Operator& op() { return *op_; }
  /// Confirms that the current step's model has not changed, and frees its operator.
  void finish();

  /// The actions of the last backup, or of the policy under evaluation.
  void write_actions(std::span<ActionIndex> out);

 private:
  const Solution& problem_;
  const FiniteHorizon& criterion_;
  const Policy* policy_;
  Context& context_;
  /// Where each step's block of the policy starts.
  std::vector<std::int64_t> policy_offsets_;

  std::int64_t step_ = 0;
  std::optional<Model> chain_;
  std::optional<Equation> equation_;
  std::unique_ptr<Operator> op_;
};

/// The model of one step, and its rewards if they are not that model's own.
const Mdp& model_at(const Solution& solution, std::int64_t step);
std::span<const double> rewards_at(const Solution& solution, std::int64_t step);

}  // namespace bellmanite::detail

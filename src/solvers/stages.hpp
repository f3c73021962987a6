#pragma once

#include <optional>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::detail {

/// The operator of each step of a finite horizon, for the optimum or under a policy.
class Stages {
 public:
  virtual ~Stages() = default;

  [[nodiscard]] virtual StateIndex size() const = 0;
  [[nodiscard]] virtual std::string place(std::int64_t state) const = 0;

  /// Makes `step` the current one. Says whether it took a new operator, with no values yet.
  virtual bool go_to(std::int64_t step) = 0;
  [[nodiscard]] virtual Operator& op() = 0;
  /// Confirms that the current step's model has not changed, and frees its operator.
  virtual void finish() = 0;

  /// The actions of the last backup, or of the policy under evaluation.
  virtual void write_actions(std::span<ActionIndex> out) = 0;
};

class FlatStages final : public Stages {
 public:
  /// Checks the criterion, and the size of the policy if there is one.
  FlatStages(const Solution& problem, const Policy* policy, Context& context);

  [[nodiscard]] StateIndex size() const override { return problem_.mdp.num_states(); }
  [[nodiscard]] std::string place(std::int64_t state) const override {
    return problem_.mdp.model().place(state);
  }
  bool go_to(std::int64_t step) override;
  [[nodiscard]] Operator& op() override { return *op_; }
  void finish() override;
  void write_actions(std::span<ActionIndex> out) override;

  [[nodiscard]] const std::vector<std::int64_t>& policy_offsets() const { return policy_offsets_; }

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

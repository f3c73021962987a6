#pragma once

#include <optional>

#include "backends/operator.hpp"
#include "structured/cpu_passes.hpp"
#include "structured/product_solver.hpp"

namespace bellmanite::detail::structured {

/// The Bellman operator of a structured model. A state's choices are the model's actions.
class StructuredOperator final : public Operator {
 public:
  /// What backup() maximises over.
  enum class Choosing : std::uint8_t {
    kEveryAction,
    kGuess,
    /// Nothing: it keeps the choices that were set.
    kPolicy,
  };

  StructuredOperator(const Structure& structure, const Tables& tables, const Plan& plan,
                     double sign, double discount, Context& context);

  void set_choosing(Choosing choosing);
  [[nodiscard]] Choosing choosing() const { return choosing_; }
  /// Whether products alone have failed to evaluate a policy in good time.
  [[nodiscard]] bool mixes_slowly() const { return by_table_ != Tabling::kNotYet; }
  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Backs the values up in place, against the direction of the plan's cycle, so that news goes all
  /// the way round. They come out off by a constant. Returns about the span of their residual.
  double sweep_round_cycle();

  [[nodiscard]] const EquationFacts& facts() const override { return facts_; }
  [[nodiscard]] StateIndex size() const override { return structure_.num_states(); }
  [[nodiscard]] Terminals terminals() const override { return {}; }
  [[nodiscard]] std::string place(std::int64_t state) const override {
    return structure_.place(state);
  }
  void write_actions(std::span<const std::int32_t> choices,
                     std::span<ActionIndex> out) const override;
  [[nodiscard]] std::vector<std::int32_t> choices_of(
      const DeterministicPolicy& policy) const override;

  std::span<double> values() override { return values_; }
  std::span<double> backed_up() override { return backed_up_; }
  std::span<const std::int32_t> choices() override { return choices_; }
  void set_choices(std::span<const std::int32_t> choices) override;
  void set_shift(double shift) override { shift_ = shift; }
  void add(double constant) override;

  Change backup() override;
  void policy_backup() override;
  void accept() override { values_.swap(backed_up_); }
  void evaluate(const Evaluation& evaluation) override;

  void sweep() override { sweep_round_cycle(); }
  // The states have no order but the cycle's: there is no guess to make, and no sweep but a backup.
  void march() override {}
  double sweep_outward(const Sweeping& sweeping) override;

  void trim() override;
  void confirm_model() override {}

 private:
  [[nodiscard]] Terms terms() const { return {values_.data(), facts_.discount, facts_.sign}; }
  void forget_best();
  /// Adds the shift to backed_up, and refuses a state that has been left without an action.
  Change finish(std::span<const std::int32_t> earlier_choices);
  void gather_facts();
  /// Writes the policy's rows down, for the preconditioners and the elimination that a slowly
  /// mixing chain needs. They only find a correction, so the bounds do not rest on them. False if
  /// they are too many.
  bool evaluate_by_table(const Evaluation& evaluation);

  enum class Tabling : std::uint8_t { kNotYet, kYes, kTooLarge };

  const Structure& structure_;
  const Plan& plan_;
  Context& context_;
  EquationFacts facts_;
  CpuPasses passes_;
  std::optional<ProductSolver> solver_;
  Buffer<double> values_;
  Buffer<double> backed_up_;
  Buffer<std::int32_t> choices_;
  Buffer<std::int32_t> earlier_choices_;
  std::int64_t policy_number_ = 0;
  double shift_ = 0;
  Tabling by_table_ = Tabling::kNotYet;
  Choosing choosing_ = Choosing::kEveryAction;
};

}  // namespace bellmanite::detail::structured

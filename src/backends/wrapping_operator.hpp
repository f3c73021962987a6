#pragma once

#include <memory>
#include <utility>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// An operator that is built around another for the same states, and leaves it the questions about
/// the model.
class WrappingOperator : public Operator {
 public:
  explicit WrappingOperator(std::unique_ptr<Operator> wrapped) : inner_(std::move(wrapped)) {}

  [[nodiscard]] const EquationFacts& facts() const override { return inner_->facts(); }
  [[nodiscard]] StateIndex size() const final { return inner_->size(); }
  [[nodiscard]] Terminals terminals() const final { return inner_->terminals(); }
  [[nodiscard]] std::string place(std::int64_t state) const final { return inner_->place(state); }
  void write_actions(std::span<const std::int32_t> choices,
                     std::span<ActionIndex> out) const final {
    inner_->write_actions(choices, out);
  }
  [[nodiscard]] std::vector<std::int32_t> choices_of(
      const DeterministicPolicy& policy) const final {
    return inner_->choices_of(policy);
  }
  void confirm_model() override { inner_->confirm_model(); }

 protected:
  Operator& inner() { return *inner_; }

 private:
  std::unique_ptr<Operator> inner_;
};

}  // namespace bellmanite::detail

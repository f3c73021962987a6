#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// The textbook Gauss-Seidel sweep: each state's backup sees those before it.
void sweep_in_order(const Model& model, const kernels::Choices& terms, Context& context,
                    std::span<double> values);

/// Gauss-Seidel sweeps in the order in which value flows: from the best state to those that can
/// move to it, and so on. One of them carries news of a goal across the whole model.
class OutwardSweeps {
 public:
  OutwardSweeps(const Model& model, Context& context);

  void run(const kernels::Choices& terms, int sweeps, Inflation inflation,
           std::span<double> values);

 private:
  [[nodiscard]] std::vector<StateIndex> order(std::span<const double> values) const;

  const Model& model_;
  Context& context_;
  /// For each state, those that can move to it.
  Buffer<std::int64_t> first_source_;
  Buffer<StateIndex> sources_;
};

}  // namespace bellmanite::detail

#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Gauss-Seidel sweeps in a fixed order: each state's backup sees those before it. Neighbours in
/// the order that do not depend on each other go through the kernels as one batch.
class Sweeps {
 public:
  /// With `solve_loops`, an action that may stay put is valued as if it were repeated until it
  /// moves.
  Sweeps(const Equation& equation, std::vector<StateIndex> order, bool solve_loops,
         Context& context);

  /// Operator::sweep_outward, in this order.
  double run(const Sweeping& sweeping, double shift, std::span<double> values);

 private:
  /// Returns the largest change.
  template <typename Adjust>
  double back_up(std::size_t batch, const kernels::Choices& terms, const Adjust& adjust,
                 double* values);

  Equation equation_;
  Context& context_;
  std::vector<StateIndex> order_;
  std::vector<StateIndex> batch_starts_;
  // The pairs, in the order of their states.
  Buffer<PairIndex> first_pair_;
  Transitions rows_;
  Buffer<double> rewards_;
  /// How much further than its backup a state moves: 1 / (1 - discount * P(staying)) - 1, or 0.
  Buffer<float> overshoots_;
  Buffer<double> expectations_;
};

}  // namespace bellmanite::detail

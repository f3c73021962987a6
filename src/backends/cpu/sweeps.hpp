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

  /// Operator::sweep_outward, in this order. States settle in a wave from the first, and work far
  /// ahead of it would be undone. So later sweeps stop short, and count as part of one.
  double run(const Sweeping& sweeping, double shift, std::span<double> values);

 private:
  /// How many of the unsettled batches the next sweep takes, after so many that settled none.
  [[nodiscard]] std::size_t reach(std::size_t unsettled, std::int64_t stalled) const;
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
  std::size_t most_settled_ = 0;
  /// The most batches that a sweep has added to those, on average over several.
  double pace_ = 0;
};

}  // namespace bellmanite::detail

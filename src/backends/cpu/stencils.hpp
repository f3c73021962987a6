#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Runs of states along which each action keeps its shape, and its base either moves with the state
/// or stands still, as in the interior of a grid. There an action's expectations take vector loads.
class Stencils {
 public:
  /// The model's rows must have shapes.
  Stencils(const Model& model, Context& context);

  [[nodiscard]] StateIndex states_in_runs() const;
  /// The expectations of all pairs of the states begin..end.
  void expect(std::span<const double> values, StateIndex begin, StateIndex end, double* out) const;

 private:
  struct Run {
    StateIndex begin;
    StateIndex end;
  };

  /// Whether `state` follows the one before it as the second of the run follows the first.
  [[nodiscard]] bool continues(StateIndex run_begin, StateIndex state) const;
  void expect_in_run(const double* values, const Run& run, StateIndex begin, StateIndex end,
                     double* out) const;

  const Model& model_;
  const kernels::Kernels& kernels_;
  std::vector<Run> runs_;
};

}  // namespace bellmanite::detail

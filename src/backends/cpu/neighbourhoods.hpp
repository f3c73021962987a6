#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// For a model whose moves all go by one of a few offsets from the state, as on a grid. Walls break
/// its stencils, but leave few kinds of state. A kind is a small dense matrix of actions by
/// offsets, so each neighbour's value is loaded once for all actions.
class Neighbourhoods {
 public:
  /// The model's rows must have shapes. Empty unless it is such a model.
  static std::optional<Neighbourhoods> find(const Model& model, Context& context);

  /// The expectations of all pairs of the states begin..end. `out` has room for kAbreast more.
  void expect(std::span<const double> values, StateIndex begin, StateIndex end, double* out) const;

  static constexpr int kAbreast = 4;

 private:
  Neighbourhoods(const Model& model, Context& context)
      : model_(&model), kernels_(&context.kernels) {}

  /// Its place among the offsets, to which it is added if it is new.
  std::size_t place_of(StateIndex offset);
  void fill_matrices(std::span<const StateIndex> examples);

  const Model* model_;
  const kernels::Kernels* kernels_;
  std::vector<StateIndex> offsets_;
  Buffer<std::uint16_t> kinds_;
  /// By kind, group of kAbreast actions, offset, and action in the group.
  std::vector<double> probabilities_;
  std::size_t groups_ = 1;
};

}  // namespace bellmanite::detail

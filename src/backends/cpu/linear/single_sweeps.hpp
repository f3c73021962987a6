#pragma once

#include <span>

#include "backends/cpu/linear/iterations.hpp"
#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Iterations::sweep in single precision, on a policy's rows padded to one length and laid side by
/// side. It is about three times as fast, and good for five digits of a correction.
class SingleSweeps {
 public:
  /// For a model whose other states are on other ranks.
  struct Border {
    /// Each ghost, and the own state whose row it repeats, so that its residual is a true one.
    std::vector<std::pair<StateIndex, StateIndex>> repeats;
    /// These states are not ghosts, and move to none.
    StateIndex inner_begin = 0;
    StateIndex inner_end = 0;
    /// Exchange::run.
    std::function<void(float* vector, const std::function<void()>& meanwhile)> exchange;
  };

  static bool suits(const Model& model);
  SingleSweeps(const Model& model, Context& context, std::optional<Border> border = {});

  /// Costs a look at each state, and a row for each whose choice has changed.
  void set_policy(std::span<const std::int32_t> choices);
  void sweep(LinearSystem& system, const Stop& stop);

 private:
  /// Makes the row at a position that of a state's choice.
  void pack(std::int64_t position, StateIndex state, std::int32_t choice);

  const Model& model_;
  Context& context_;
  std::optional<Border> border_;
  std::int32_t width_;
  /// The states, filled up to whole slices with copies of the last.
  std::int64_t size_;
  std::int64_t grain_;
  Buffer<kernels::SingleColumn> columns_;
  Buffer<std::int32_t> choices_;
  /// x, and two residuals.
  Buffer<float> vectors_;
};

}  // namespace bellmanite::detail

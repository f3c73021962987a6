#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/operator.hpp"
#include "base/wide_number.hpp"

namespace bellmanite::detail {

/// The sums of rewards until a chain ends, by elimination. Nothing is subtracted, so they keep
/// their digits even if the end takes 1e30 steps to come.
class AbsorbingChain {
 public:
  /// One row for each state, and an empty one where the chain ends. Nothing if it is over the
  /// budget of products, or if the chain may not end.
  static std::optional<AbsorbingChain> eliminate(const Transitions& rows, double budget,
                                                 Context& context);

  [[nodiscard]] std::vector<double> sums(std::span<const double> rewards) const;
  /// The same with bounds, for exact rewards.
  [[nodiscard]] std::vector<Interval> enclose(std::span<const double> rewards) const;
  /// Adds the sums to `totals` so that the differences between neighbours keep their digits too,
  /// however small they are. `rows` are those that were eliminated. False if a sum overflows.
  [[nodiscard]] bool add_sums(const Transitions& rows, std::span<const double> rewards,
                              std::span<WideNumber> totals, Monitor& monitor) const;
  /// The expected steps from each state.
  [[nodiscard]] std::span<const double> steps() const { return steps_; }

 private:
  AbsorbingChain(Elimination factors, std::vector<StateIndex> order, const Transitions& rows);

  Elimination factors_;
  std::vector<StateIndex> order_;
  double rounding_;
  std::vector<double> steps_;
};

}  // namespace bellmanite::detail

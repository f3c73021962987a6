#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Skips the actions that cannot win a backup, without changing its result.
///
/// When no value rises by more than m, no Q rises by more than discount * m. So a pair's last
/// computed Q, plus all such rises since, is a ceiling on its Q now. Each state's last best action
/// is computed first, and only the pairs whose ceiling reaches its Q are read at all.
class Ceilings {
 public:
  struct Scratch {
    Buffer<PairIndex> pairs;
    Buffer<StateIndex> states;
    Buffer<double> expectations;
  };

  Ceilings(const Equation& equation, Context& context);

  /// Accounts for the change of values since the last backup, whose choices have these rows.
  void move_to(std::span<const double> values,
               const std::function<const Transitions&()>& incumbents);
  /// Backs up the states begin..end, whose last choices are in `choices`.
  void maximise(const kernels::Choices& terms, std::span<const double> values,
                std::span<const std::int32_t> choices, StateIndex begin, StateIndex end,
                kernels::Best best, Scratch& scratch);
  /// For when the choices are no longer those of the last call.
  void forget_incumbents();
  void confirm_rows_read();

 private:
  /// Lists the pairs that may beat their state's incumbent, whose Q is in `q`.
  std::int64_t find_challengers(const kernels::Choices& terms,
                                std::span<const std::int32_t> choices, StateIndex begin,
                                StateIndex end, double* q, Scratch& scratch);

  void maximise_over_all(kernels::Choices terms, std::span<const double> values, StateIndex begin,
                         StateIndex end, kernels::Best best, Scratch& scratch);

  Equation equation_;
  Context& context_;
  /// A pair's ceiling is its entry here, plus `rise_`.
  Buffer<double> ceilings_;
  double rise_ = 0;
  /// At least the entries of a state's pairs, but for its incumbent. Most states need no closer
  /// look.
  Buffer<double> rivals_;
  kernels::Rows incumbents_{};
  /// Whether this backup reads every pair without asking.
  bool reading_all_ = false;
  /// Of the last backup that asked: the pairs that it read all of, and how unevenly the values had
  /// moved.
  std::atomic<std::int64_t> pairs_streamed_ = 0;
  double last_spread_ = 0;
  Buffer<double> last_values_;
  /// Which pairs have been read. Kept only for long shared rows, where checking the rest costs
  /// most.
  Buffer<bool> read_;
};

}  // namespace bellmanite::detail

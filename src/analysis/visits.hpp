#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

/// A chain that never stays put, and ends in time. Row i and exits[i] sum to 1.
struct JumpChain {
  /// Has room for so many entries.
  JumpChain(StateIndex states, std::int64_t most_entries);
  /// Sets what `rows` knows of itself, once its starts and entries are written.
  void finish();

  Transitions rows;
  std::vector<double> exits;
  /// Bounds the relative error of all entries and exits.
  double error = 0;
};

struct Visits {
  /// The expected visits to each state.
  std::vector<double> counts;
  /// Bounds sum_i worth_i |error of counts_i|, as a share of sum_i worth_i counts_i.
  double error = kInfinity;
  /// Whether the end is so far off that the counts are out of the range of doubles.
  bool overflowed = false;
};

/// Solves counts = entries + counts P, for entries that sum to 1. An empty `worth` means the exits.
/// It iterates and eliminates in turn, with growing budgets, until the error is within `tolerance`
/// or both have had as much as they can be given.
Visits count_visits(const JumpChain& chain, std::span<const double> entries,
                    std::span<const double> worth, double tolerance, Context& context);

}  // namespace bellmanite::detail

#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "model/graph.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::detail {

/// What a run that never ends is worth.
enum class Endless : std::uint8_t {
  kItsSum,
  kWorst,
  kBest,
};

/// The largest sum of rewards. Reachability is one with a sign of 0, and a value at the target.
struct TotalProblem {
  Equation equation;
  Endless endless = Endless::kItsSum;
  /// The states where the sum ends, and the value there; both may be empty, the values meaning 0.
  /// Any other terminal state counts as a run that never ends.
  std::span<const char> stops{};
  std::span<const double> stop_values{};
  /// What an endless free loop through each state is worth; empty for 0.
  std::span<const Interval> stay_values{};
  /// No finite value is outside this.
  Interval range{-kInfinity, kInfinity};
  /// Whether every cycle is known to lose in the long run, so that none need be examined.
  bool cycles_lose = false;
  /// Whether it is the user's own question, whose solved components a checkpoint keeps.
  bool resumable = false;
};

struct Totals {
  /// The lower bounds hold for the choices.
  Buffer<Interval> bounds;
  std::vector<std::int32_t> choices;
  /// Whether the choices keep to a free loop through the state.
  Mask stays;
  Ending ending;
};

/// Solves the strongly connected components one at a time, each after those that it leads to. The
/// graph settles what is infinite or exact, and what is left of each is transient.
Totals solve_total(const TotalProblem& problem, const SolveOptions& options, Context& context);

/// What the choices earn, where that is known and finite, and otherwise 0.
std::vector<double> earned(std::span<const Interval> bounds);
Enclosure to_enclosure(std::span<const Interval> bounds);

}  // namespace bellmanite::detail

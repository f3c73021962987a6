#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "bellmanite/options.hpp"

namespace bellmanite::games {

enum class Method : std::uint8_t {
  kAuto,
  /// For zero-sum games: solves each state's matrix game, sweep after sweep.
  kShapley,
  /// Solves each state's game, and then finds what those strategies are worth.
  kStrategyIteration,
  /// For `nash`: follows a path of games, from a trivial one to the one given.
  kHomotopy,
};

/// The words mean what they do in SolveOptions. Each function says what its tolerance is about.
struct Options {
  std::optional<double> rtol{};
  std::optional<double> atol{};
  Method method = Method::kAuto;
  /// For `nash`, where another seed may lead to another equilibrium.
  std::uint64_t seed = 0;
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  /// Reaching either limit returns quietly, with `converged` false and true bounds.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};  ///< In seconds.
  /// Called on the calling thread about ten times a second. Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

}  // namespace bellmanite::games

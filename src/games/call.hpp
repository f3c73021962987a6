#pragma once

#include <optional>
#include <string>

#include "backends/operator.hpp"
#include "bellmanite/games/options.hpp"
#include "bellmanite/solution.hpp"
#include "solvers/tolerance.hpp"

namespace bellmanite::games {

/// What one call of a game's solver has to work with.
class Call {
 public:
  /// Checks the options.
  explicit Call(const Options& options);

  /// Solves an Mdp on this call's threads and clock, and sets those options itself. Where accuracy
  /// is missed it returns the best that was reached, whose bounds are true.
  Solution solve(const Mdp& mdp, double discount, SolveOptions options);
  /// For a task on any thread, between steps of so many entries: whether the time is up.
  bool must_stop(int thread, std::int64_t work) {
    if (thread == 0) monitor.count_work(work);
    return settings_.time_limit && monitor.seconds() >= *settings_.time_limit;
  }

  /// The tolerance as it was given.
  [[nodiscard]] SolveOptions accuracy() const {
    return {.rtol = settings_.rtol, .atol = settings_.atol};
  }

 private:
  SolveOptions settings_;

 public:
  detail::Tolerance tolerance{settings_};
  detail::Context context{settings_};
  detail::Monitor& monitor = context.monitor;
  detail::Team& team = context.team;
  /// Why the last Mdp missed its accuracy, if it did.
  std::optional<std::string> complaint;
};

}  // namespace bellmanite::games

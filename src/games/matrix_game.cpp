#include "bellmanite/games/matrix_game.hpp"

#include "base/refuse.hpp"
#include "games/call.hpp"
#include "games/minimax.hpp"

namespace bellmanite::games {

MatrixSolution matrix_game(std::span<const double> payoffs, std::int64_t rows, std::int64_t columns,
                           const Options& options) {
  constexpr std::int64_t kMostActions = 1 << 29;
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > kMostActions) {
    detail::refuse("the game has {} rows and {} columns; each must be from 1 to 2^29", rows,
                   columns);
  }
  if (rows * columns != std::ssize(payoffs)) {
    detail::refuse("there are {} payoffs for {} rows and {} columns", payoffs.size(), rows,
                   columns);
  }
  if (options.method != Method::kAuto) detail::refuse("a matrix game has no choice of method");
  Call call(options);
  // The caller's array may change while the solve runs.
  const std::vector<double> own(payoffs.begin(), payoffs.end());
  for (std::int64_t entry = 0; entry < std::ssize(own); ++entry) {
    if (std::isfinite(own[entry])) continue;
    detail::refuse("row {}, column {}: the payoff is {}", entry / columns, entry % columns,
                   own[entry]);
  }

  MatrixSolution solution;
  solution.strategies = {std::vector<double>(rows), std::vector<double>(columns)};
  MinimaxSolver solver;
  solver.absolute_tolerance = call.tolerance.absolute;
  solver.relative_tolerance = call.tolerance.relative;
  solver.is_thorough = true;
  bool at_limit = false;
  solver.interruption = [&] {
    at_limit = call.monitor.at_limit();
    call.monitor.progress.iterations += static_cast<std::int64_t>(!at_limit);
    return at_limit;
  };
  const MinimaxValue found = solver.solve(own, solution.strategies[0], solution.strategies[1]);

  solution.value = found.value;
  solution.lower = found.lower;
  solution.upper = found.upper;
  solution.error_bound =
      std::max(found.upper - found.value, found.value - found.lower) * (1 + 2 * detail::kRoundoff);
  const double allowed = call.tolerance.within(found.lower, found.upper);
  solution.converged =
      solution.error_bound <= allowed || (found.is_tight && call.tolerance.forgives_cancellation);
  solution.iterations = call.monitor.progress.iterations;
  solution.seconds = call.monitor.seconds();
  if (solution.converged || at_limit) return solution;
  const std::string complaint = fmt::format(
      "the error can be proven only to {:.2g}, and {:.2g} was asked for; strategies in double "
      "precision can do no better on this game, so allow more with atol or rtol",
      solution.error_bound, allowed);
  throw AccuracyErrorOf(complaint, std::move(solution));
}

}  // namespace bellmanite::games

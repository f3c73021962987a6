#pragma once

// Problems with one continuous state x, whose next value is chosen, and a Markov shock z:
//
//     V(x, z) = max_x' [ reward(x, z, x') + discount * E V(x', z') ].
//
// Results are tables with a row for each grid point and a column for each shock, and are linear
// between grid points. They approximate the continuous problem and carry no bound.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/markov_chain.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::economics {

/// Rules fill `out` for a whole batch of points, and are called on the calling thread.
using StateRule = std::function<void(std::span<const double> state, std::span<const double> shock,
                                     std::span<double> out)>;
using ChoiceRule = std::function<void(std::span<const double> state, std::span<const double> shock,
                                      std::span<const double> next, std::span<double> out)>;

/// The points at which a problem is solved.
struct StateSpace {
  /// At least two, rising.
  std::vector<double> grid{};
  MarkovChain shocks{};
};

struct ContinuousProblem {
  StateSpace domain{};
  double discount = 0;
  /// -inf marks a choice as unavailable.
  ChoiceRule reward{};
  /// Optional limits on x'. The ends of the grid limit it too.
  StateRule lowest{};
  StateRule highest{};
};

/// Resources are split between consumption c and x', which is at least the first grid point. The
/// reward is c^(1 - risk_aversion) / (1 - risk_aversion), or log c at a risk aversion of 1.
struct SavingsProblem {
  StateSpace domain{};
  double discount = 0;
  StateRule resources{};
  /// The derivative of `resources` in x.
  StateRule marginal_return{};
  double risk_aversion = 1;
};

struct GridOptions {
  /// For `GridSolution::residual`.
  double tolerance = 1e-10;
  /// Reaching either limit returns quietly, with `converged` false.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};  ///< In seconds.
  /// For `solve_continuous`: the even samples of each range of x'. The search closes in on the best
  /// of them, so a peak that is narrower than their spacing may be missed.
  int samples = 32;
  int threads = 0;
  std::function<void(const Progress&)> progress{};
};

struct GridSolution {
  /// The chosen x', and the reward for it.
  std::vector<double> next;
  std::vector<double> rewards;
  /// From `solve_continuous` alone.
  std::vector<double> values;
  /// For a savings problem alone.
  std::vector<double> consumption;
  /// The last iteration's largest change: of a value, beside the largest value; or for
  /// `endogenous_grid`, of a consumption, beside itself.
  double residual = 0;
  bool converged = false;
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// Policy iteration with V interpolated linearly, and x' found by golden-section search. An
/// iteration calls the reward about `samples` + 55 times, for all points at once.
GridSolution solve_continuous(const ContinuousProblem& problem, const GridOptions& options = {});
GridSolution solve_continuous(const SavingsProblem& problem, const GridOptions& options = {});

/// The endogenous grid method (Carroll, 2006), which inverts the Euler equation and needs no
/// search. The resources must be concave in x. The policy is extrapolated past the last grid point.
GridSolution endogenous_grid(const SavingsProblem& problem, const GridOptions& options = {});

/// |1 - c* / c| at each of `points` and each shock, where c is the consumption of the policy `next`
/// and c* is what the Euler equation asks for if that policy is followed afterwards. At the first
/// grid point, the borrowing limit, a wish to consume more is no error.
std::vector<double> euler_errors(const SavingsProblem& problem, std::span<const double> next,
                                 std::span<const double> points);

/// A policy as a model with one action, for its values, distribution and simulation. An x' between
/// grid points becomes a lottery between them with that mean (Young, 2010). One past the grid stays
/// at its end.
Mdp lottery_chain(const StateSpace& domain, std::span<const double> next,
                  std::span<const double> rewards, int threads = 0);

}  // namespace bellmanite::economics

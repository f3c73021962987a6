#pragma once

// Monte Carlo tree search. Each simulation walks down from the root, adds a node, estimates its
// value, and adds the return to the mean Q(s, a) of each move on the way. It takes the move with
// the largest
//
//   UCT:   Q + exploration * range * sqrt(ln N / n)
//   PUCT:  Q + exploration * range * prior * sqrt(N) / (1 + n)
//
// where the state has had N visits and the move n. The range is that of the returns: twice the
// game's `largest_return`, or else that of the means so far. So rewards may have any scale.
//
// For one player, Q(s, a) is instead the mean of r + discount V(s'), where V weighs each Q of s' by
// the square of its visits. So moves that only explored fade from the values much sooner.
//
// Without chance, exact values are passed up from the ends of the game, and a search stops when it
// has proven the root. All else is an estimate, with no error bound. A simulation costs the tree's
// depth times the actions of a state, plus one rollout or evaluation.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/options.hpp"
#include "bellmanite/search/game.hpp"

namespace bellmanite::search {

namespace detail {
class Search;
}

/// For some states, one after another: writes each one's value to the player to move, and its row
/// of `num_actions` priors. Those come filled with 1, and are rescaled over the available actions.
using Evaluator = std::function<void(std::span<const double> states, std::span<double> priors,
                                     std::span<double> values)>;

enum class Selection : std::uint8_t { kUct, kPuct };

struct PlannerOptions {
  double discount = 1;
  /// Takes the rewards, and an evaluator's values, as costs.
  bool minimize = false;
  std::uint64_t seed = 0;
  /// By default UCT with rollouts, and PUCT with an evaluator.
  std::optional<Selection> rule{};
  /// By default 1.25 for PUCT; for UCT, 0.5 with two players and 1 with one.
  std::optional<double> exploration{};
  /// Without one, a new node is worth the mean of so many `rollouts` of random moves.
  Evaluator evaluator{};
  std::int32_t rollouts = 1;
  /// By default until the discount has shrunk rewards a hundredfold, and at most 1,000 steps; with
  /// a horizon, up to it.
  std::optional<std::int64_t> rollout_steps{};
  /// The most states in one call of the evaluator, up to 4,096. Moves that wait for it count as
  /// visited, so that a batch spreads out.
  std::int32_t batch_size = 1;
  /// With chance, a move that has had n visits keeps at most 1 + widening * sqrt(n) outcomes, and
  /// further draws go to those. Otherwise a tree could never grow deep under continuous noise.
  double widening = 2;
  /// Whether a plan goes on from the last tree, if its state is within three moves of that root.
  bool reuse = true;
  /// A tree of this size stops growing, and further simulations refine its means.
  double max_bytes = 1e9;
};

/// A search ends at whichever limit comes first; with neither, after 10,000 simulations.
struct PlanBudget {
  /// With an evaluator it may be 0, for the action with the largest prior.
  std::optional<std::int64_t> simulations{};
  std::optional<double> time_limit{};  ///< In seconds.
  /// The decisions that are left. Nothing counts after them.
  std::optional<std::int64_t> horizon{};
  /// Called about ten times a second, with the simulations as the iterations. Throw from it to
  /// stop.
  std::function<void(const Progress&)> progress{};
};

/// Values are those of the player to move.
struct Plan {
  /// The one with the most visits, unless one is proven to be better.
  ActionIndex action = -1;
  double value = 0;
  /// Whether the value is exact, and the action optimal.
  bool proven = false;

  /// The available actions in order, and an entry for each. `q` is NaN without visits.
  std::vector<ActionIndex> actions{};
  std::vector<std::int64_t> visits{};
  std::vector<double> q{};
  std::vector<double> priors{};

  /// Of this search, and those that it took over from earlier ones.
  std::int64_t simulations = 0;
  std::int64_t reused = 0;
  std::int64_t nodes = 0;
  double seconds = 0;
};

/// Keeps its tree from one move to the next. For one thread at a time. The same calls give the same
/// plans, unless they have a time limit.
class Planner {
 public:
  explicit Planner(std::shared_ptr<const Game> game, const PlannerOptions& options = {});
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  ~Planner();

  /// A state in which the game is over is an InputError. After an exception the tree is dropped.
  Plan plan(std::span<const double> state, const PlanBudget& budget = {});

 private:
  std::unique_ptr<detail::Search> search_;
};

}  // namespace bellmanite::search

#pragma once

// How good a player is: exact values, the best response to it, and matches.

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
class AlphaBeta;
}

/// Picks an action in a state. An empty one moves at random.
using Player = std::function<ActionIndex(std::span<const double> state)>;

struct ExactOptions {
  /// Work that would have to remember more states is an InputError.
  std::int64_t max_states = 30'000'000;
  /// Called about ten times a second. Throw from it to stop.
  std::function<void(const Progress&)> progress{};
};

/// The values of a finite game without chance, undiscounted and for the player to move:
/// V(s) = max over a of r(s, a) + V(s'), or r(s, a) - V(s') where the turn passes. It runs
/// alpha-beta search, and keeps each state's bounds for later questions. For one thread at a time.
/// A game that can last over 2,000 moves is an InputError.
class ExactSolver {
 public:
  explicit ExactSolver(std::shared_ptr<const Game> game, const ExactOptions& options = {});
  ExactSolver(ExactSolver&& other) noexcept;
  ExactSolver& operator=(ExactSolver&& other) noexcept;
  ~ExactSolver();

  double value(std::span<const double> state);
  /// For each action, and NaN where it is not available.
  std::vector<double> q(std::span<const double> state);

 private:
  std::unique_ptr<detail::AlphaBeta> search_;
};

/// Each state that can be reached from this one and has a move to make, one after another. For a
/// game without chance.
std::vector<double> all_positions(const Game& game, std::span<const double> start,
                                  const ExactOptions& options = {});

/// What `player` earns in the seat 0 or 1 against an opponent who knows its every move, in a finite
/// game of two without chance. It is asked once about each state, and may not be empty.
double worst_case(const std::shared_ptr<const Game>& game, std::span<const double> start,
                  const Player& player, std::int32_t seat, const ExactOptions& options = {});

struct MatchOptions {
  std::int64_t episodes = 100;
  double discount = 1;
  std::uint64_t seed = 0;
  /// By default the game's own limit, or else 1,000.
  std::optional<std::int64_t> max_episode_steps{};
  /// Called about ten times a second, with the episodes as the iterations.
  std::function<void(const Progress&)> progress{};
};

/// The return of the first player in each episode. Two players change seats after each.
std::vector<double> play(const Game& game, std::span<const Player> players,
                         const MatchOptions& options = {});

}  // namespace bellmanite::search

#pragma once

// What a tree search plans on: a problem for one player, or a zero-sum game for two who take turns.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/learn/environment.hpp"

namespace bellmanite::search {

using learn::Random;
using learn::Transition;

/// A way of turning or mirroring a game that changes nothing in it.
struct Symmetry {
  /// Where each entry of an observation goes, and each action.
  std::vector<std::int32_t> entries;
  std::vector<ActionIndex> actions;
};

struct Rules {
  ActionIndex num_actions = 0;
  /// How many numbers a state is.
  std::int32_t state_size = 0;
  /// 1 or 2. What one of two players gains, the other loses.
  std::int32_t players = 1;
  /// Whether `advance` draws random numbers. Only without chance can a search prove a value.
  bool chance = false;
  /// A bound on the size of every return, from any state: 1 for a game that is won or lost. A move
  /// that is proven to earn it needs no rival to be tried.
  std::optional<double> largest_return{};
  /// Of what a network sees. Empty means that it sees the state.
  std::vector<std::int64_t> shape{};
  /// Without the identity. Self-play trains on each position in all of them.
  std::vector<Symmetry> symmetries{};
  /// Where episodes are cut short; 0 means never.
  std::int64_t max_episode_steps = 0;
};

/// The whole state is an array of numbers that the caller holds, as for a learn::Simulator. Equal
/// states must have equal numbers. The methods are called from many threads at once.
class Game {
 public:
  /// Limits: 2^20 actions, and as many numbers in a state or an observation.
  explicit Game(Rules rules);
  virtual ~Game() = default;

  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] std::int32_t observation_size() const { return observation_size_; }

  /// It may draw random numbers even in a game without chance.
  virtual void start(std::span<double> state, Random& random) const = 0;
  /// Writes the available actions, and returns how many there are. With none, the game is over.
  virtual std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const = 0;
  /// The action is an available one, and the reward goes to the player who takes it.
  virtual Transition advance(std::span<double> state, ActionIndex action, Random& random) const = 0;
  /// Who is to move, 0 or 1. A game of two must override it. A player may move twice in a row.
  [[nodiscard]] virtual std::int32_t player(std::span<const double> state) const;

  /// A network's inputs, best as the player to move sees them. By default the state's numbers.
  virtual void observe(std::span<const double> state, std::span<float> inputs) const;
  /// What the player to move earns in at most so many random moves. It may spoil the state.
  /// Override it only for speed.
  virtual double rollout(std::span<double> state, double discount, std::int64_t steps,
                         Random& random) const;
  /// Any state in which the game goes on. By default, one of those of a random game, each as
  /// likely.
  virtual void scatter(std::span<double> state, Random& random) const;
  /// Whether the methods may be given these finite numbers, which come from a file or a user.
  [[nodiscard]] virtual bool admits(std::span<const double> /*state*/) const { return true; }
  /// Refuses an infinite reward that would be infinitely good in this direction.
  virtual void check_direction(bool /*minimize*/) const {}

 private:
  Rules rules_;
  std::int32_t observation_size_ = 0;
};

// These check their arguments and the game's answers, and throw InputError.

/// Where a game begins.
std::vector<double> start_of(const Game& game, std::uint64_t seed = 0);
/// The available actions, in order.
std::vector<ActionIndex> actions_in(const Game& game, std::span<const double> state);
/// Makes a move.
Transition take(const Game& game, std::span<double> state, ActionIndex action,
                std::uint64_t seed = 0);

}  // namespace bellmanite::search

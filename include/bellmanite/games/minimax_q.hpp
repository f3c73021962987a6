#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "bellmanite/games/game.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::games {

struct MinimaxQOptions {
  std::uint64_t seed = 0;
  /// The chance that a player takes a random action. By default it shrinks with a state's visits.
  std::optional<double> epsilon{};
  /// By default it shrinks with the visits of a joint action.
  std::optional<double> step_size{};
  /// Multiplies a given step size after each step.
  double step_decay = 1;
  /// Where Q begins.
  double initial = 0;
};

struct Training {
  std::int64_t steps = 1'000'000;
  /// The second player's strategy. Empty means that both sides play what has been learned.
  std::vector<double> opponent{};
  /// Starts a new episode after this many steps; 0 means never.
  std::int64_t max_episode_steps = 100;
  /// Starts anywhere, as a game without a start distribution does.
  bool exploring_starts = false;
  /// In seconds. It ends the training early, and quietly.
  std::optional<double> time_limit{};
  /// Called about ten times a second. Throw from it to stop; what was learned is kept.
  std::function<void(const Progress&)> progress{};
};

/// All that a learner has beyond what it was made with.
struct MinimaxQCheckpoint {
  /// By state, and then as in `MinimaxQ::q`.
  std::vector<double> q{};
  std::vector<double> visits{};
  std::int64_t steps = 0;
  /// A given step size, after its decay so far.
  std::optional<double> step_size{};
  /// The state of the random stream.
  std::uint64_t random = 0;
  /// Where the episode under way has got to, and in how many steps.
  std::optional<StateIndex> playing{};
  std::int64_t episode_steps = 0;
};

/// Littman's minimax-Q (1994), which learns a zero-sum game from play:
///
///     Q(s, a, b) += step * (r + discount * value of the matrix game Q(s') - Q(s, a, b))
///
/// With the default steps it converges to the game's Q if every joint action goes on being tried.
/// A step solves at most one matrix game. Not safe to use from several threads at once.
class MinimaxQ {
 public:
  /// With the states and actions of a game.
  MinimaxQ(const Game& game, double discount, const MinimaxQOptions& options = {});
  /// For a game that the caller plays, in which every state has every action.
  MinimaxQ(StateIndex states, std::array<ActionIndex, 2> actions, double discount,
           const MinimaxQOptions& options = {});
  MinimaxQ(MinimaxQ&& other) noexcept;
  MinimaxQ& operator=(MinimaxQ&& other) noexcept;
  ~MinimaxQ();

  /// Plays the game that it was made with. The result depends on the seed and the steps in all,
  /// however they are divided among calls.
  void train(const Training& training = {});

  /// Draws a player's action from the learned strategy; or, exploring, sometimes at random.
  ActionIndex act(StateIndex state, int player, bool explore);
  /// Learns from one step, where the first player got `reward`. No next state means the end.
  void update(StateIndex state, std::array<ActionIndex, 2> actions, double reward,
              std::optional<StateIndex> next_state);

  [[nodiscard]] const Choices& choices(int player) const;
  [[nodiscard]] std::int64_t steps() const;
  /// Estimates, without bounds; `evaluate` tells how good the strategies are.
  [[nodiscard]] std::vector<double> values();
  [[nodiscard]] Strategies strategies();
  /// The first player's choices by the second's, row after row.
  [[nodiscard]] std::vector<double> q(StateIndex state) const;

  [[nodiscard]] MinimaxQCheckpoint checkpoint() const;
  /// Goes on exactly as the checkpoint's learner would, if this one was made alike. A checkpoint
  /// that does not fit is refused, and changes nothing.
  void restore(const MinimaxQCheckpoint& checkpoint);

 private:
  class Learner;
  std::unique_ptr<Learner> learner_;
};

}  // namespace bellmanite::games

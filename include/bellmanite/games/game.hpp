#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite::games {

struct GameModel;

/// One row of a game's transition table.
struct GameRow {
  Label state;
  /// One for each player.
  std::vector<Label> actions;
  Label next_state;
  double probability = 1;
  /// One for each player; or one alone, which the second of two players pays the first.
  std::vector<double> rewards{0.0};
};

/// One player's actions in every state: those of state s are at first[s] up to first[s + 1].
struct Choices {
  std::vector<std::int64_t> first;
  /// Positions in `Game::actions(player)`, ascending within a state.
  std::vector<ActionIndex> actions;
};

/// For each player, a probability for each of their Choices. A state's must sum to within 1e-5 of
/// 1, and are rescaled.
using Strategies = std::vector<std::vector<double>>;

/// A finite stochastic game: an Mdp whose actions are the joint actions of the players, who choose
/// at the same time. It is immutable, cheap to copy, and safe to use from many threads.
///
/// The Mdp has a finite reward for each player, or one that the second of two players pays the
/// first. In each state it must have every combination of the players' actions there. In a game of
/// turns, those who do not move have a single action.
///
/// Limit: 64 players.
class Game {
 public:
  /// Joint action j has player i take actions[i][parts[j * players + i]].
  Game(const Mdp& joint, std::vector<Labels> actions, std::span<const ActionIndex> parts);
  /// The joint actions are all combinations in order, with the last player's changing fastest.
  Game(const Mdp& joint, const std::vector<ActionIndex>& action_counts);
  /// Integer labels are sorted; other labels keep their order of first appearance.
  static Game from_rows(std::span<const GameRow> rows);

  [[nodiscard]] const Mdp& mdp() const;
  [[nodiscard]] int num_players() const;
  [[nodiscard]] const Labels& actions(int player) const;
  [[nodiscard]] const Choices& choices(int player) const;
  /// Whether there are two players, whose expected rewards are each other's negatives.
  [[nodiscard]] bool is_zero_sum() const;
  /// Whether at most one player has a choice in each state.
  [[nodiscard]] bool is_turn_based() const;

  /// Every player picks among their actions alike.
  [[nodiscard]] Strategies uniform_strategies() const;
  /// What a player faces when the others follow their strategies; the player's own is not read.
  [[nodiscard]] Mdp against(const Strategies& strategies, int player) const;

  /// For the library's own layers.
  [[nodiscard]] const GameModel& model() const { return *model_; }

 private:
  std::shared_ptr<const GameModel> model_;
};

}  // namespace bellmanite::games

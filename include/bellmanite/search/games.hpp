#pragma once

// Board games, and the library's models and simulators as games for one player.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bellmanite/search/game.hpp"
#include "bellmanite/structured_model.hpp"

namespace bellmanite::search {

struct BoardOptions {
  /// Each from 1 to 64.
  std::int32_t rows = 6;
  std::int32_t columns = 7;
  /// The length of a winning line: across, up or diagonal.
  std::int32_t connect = 4;
  /// Whether stones fall. An action is then a column, and otherwise row * columns + column.
  bool gravity = true;
};

/// Two players place stones in turn. The move that makes a line pays 1, and a full board is a draw.
/// A network sees rows by columns by 2: the mover's stones, and the other's. Boards with
/// (rows + 1) * columns <= 64 are played on one machine word, which is several times faster.
class BoardGame : public Game {
 public:
  using Game::Game;
  /// Row after row from the top: 0 if empty, and 1 or 2 for the first or the second player.
  [[nodiscard]] virtual std::vector<std::int8_t> cells(std::span<const double> state) const = 0;
};

std::shared_ptr<const BoardGame> connect_four(const BoardOptions& options = {});
std::shared_ptr<const BoardGame> tic_tac_toe();

/// An Mdp, or a learn::Simulator, with the same state. A model's is the position of its state, and
/// a network sees that one-hot if there are at most 1,024.
///
/// Any other environment serves only MuZero and `play`, one episode at a time, and must have no
/// copies, masks or pixels. A state is then an observation, or its number if it has one. Each call
/// of `train` begins a new episode.
std::shared_ptr<const Game> game_of(const learn::Task& task);

/// A structured model, whose state is the position of its state. Only its stages are tabulated, and
/// nothing is kept for a state that is never reached. A network sees the state variables.
std::shared_ptr<const Game> game_of(const StructuredModel& model, const SolveOptions& options = {});

}  // namespace bellmanite::search

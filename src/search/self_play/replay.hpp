#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "learn/archive.hpp"
#include "search/checks.hpp"

namespace bellmanite::search::detail {

using learn::detail::Archive;

/// A move of self-play. The reward and the value are those of the player who made it.
struct PlayedMove {
  double reward = 0;
  /// By the search.
  double value = 0;
  ActionIndex action = 0;
  /// 1 for player 0, and otherwise -1.
  std::int16_t side = 1;
  /// kMoved, kTruncated or kTerminated.
  learn::Event event = learn::Event::kMoved;
  /// Whether what followed says nothing more of the value: the move explored, or there was a proof.
  bool stands_alone = false;
};

/// One move in each game, with the state before it and the search's policy there.
struct Round {
  std::vector<PlayedMove> moves;
  std::vector<double> states;
  std::vector<float> policies;
};

/// The latest rounds. A move's number counts all moves before it, so its game's next is a round on.
class MoveReplay {
 public:
  MoveReplay(const Game& game, std::int32_t games, std::int64_t most_moves, double discount,
             double lambda);

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  void add(const Round& round);
  /// Ends the episode of the latest move.
  void truncate_last();

  [[nodiscard]] std::int64_t draw(Random& random) const;
  [[nodiscard]] const PlayedMove& move(std::int64_t number) const {
    return kept_.moves[number % capacity_];
  }
  /// Nothing if the episode ended with this move, or has not got further yet.
  [[nodiscard]] std::optional<std::int64_t> next(std::int64_t number) const;
  [[nodiscard]] std::span<const double> state(std::int64_t number) const;
  /// As Tree::write_policy gives it.
  [[nodiscard]] std::span<const float> policy(std::int64_t number) const;
  /// T, as in agent.hpp.
  [[nodiscard]] double value_target(std::int64_t number) const;

  void transfer(Archive& archive);

 private:
  const Game& game_;
  std::int64_t games_;
  std::int64_t capacity_;
  double discount_;
  double lambda_;
  std::int64_t steps_ = 0;
  Round kept_;
};

/// Writes or reads some states, and checks them.
void transfer_states(Archive& archive, const Game& game, std::span<double> states);

}  // namespace bellmanite::search::detail

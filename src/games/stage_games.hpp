#pragma once

#include <memory>
#include <span>
#include <vector>

#include "games/call.hpp"
#include "games/game_model.hpp"

namespace bellmanite::games {

/// One player's payoffs in the game that each state is, once the future has values.
class StagePayoffs {
 public:
  StagePayoffs(const GameModel& game, int player, double discount, Call& call);

  /// Q = r + discount * P values. Refuses values that overflow.
  void set_values(std::span<const double> values);
  /// Writes a state's Q by cell.
  void gather(StateIndex state, double* out) const {
    for (const PairIndex pair : game_.cells(state)) *out++ = q_[pair];
  }

 private:
  const GameModel& game_;
  std::unique_ptr<detail::FlatOperator> op_;
  std::vector<double> q_;
};

/// How many states' games make a task.
std::int64_t states_in_task(const GameModel& game);

/// Checks a discount, and returns the most discounted steps that play can be expected to last.
double horizon_of(const GameModel& game, double discount, Call& call);

}  // namespace bellmanite::games

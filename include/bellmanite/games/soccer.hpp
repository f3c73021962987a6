#pragma once

#include "bellmanite/games/game.hpp"

namespace bellmanite::games {

/// Littman's soccer (1994), a zero-sum game that needs mixed strategies. He used a discount of 0.9.
///
/// A state is (A's row, A's column, B's row, B's column, who has the ball: 0 or 1), or "goal",
/// which ends the game. The moves N, S, E, W and stand are made in a fair random order. Moving into
/// the other player cancels the move, and gives that player the ball. A, the first player, scores 1
/// by carrying the ball off the left through the middle row or two, and B off the right. Other
/// moves off the field do nothing. Play starts a step from either goal, with the ball given by lot.
///
/// It has 2 n (n - 1) + 1 states for n cells.
Game soccer(int rows = 4, int columns = 5);

}  // namespace bellmanite::games

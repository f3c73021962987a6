#pragma once

// Matrix games and stochastic games.

#include "bellmanite/games/equilibrium.hpp"
#include "bellmanite/games/game.hpp"
#include "bellmanite/games/matrix_game.hpp"
#include "bellmanite/games/minimax_q.hpp"
#include "bellmanite/games/soccer.hpp"
#include "bellmanite/games/zero_sum.hpp"

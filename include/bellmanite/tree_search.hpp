#pragma once

// Planning by tree search, AlphaZero and MuZero.

#include "bellmanite/search/agent.hpp"
#include "bellmanite/search/game.hpp"
#include "bellmanite/search/games.hpp"
#include "bellmanite/search/judging.hpp"
#include "bellmanite/search/planner.hpp"

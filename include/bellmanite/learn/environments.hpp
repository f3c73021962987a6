#pragma once

// The classic problems of reinforcement learning. Those with finitely many states are models, so
// they can be solved as well. On a grid, states are (row, column) from the top left, the actions
// are "up", "down", "left" and "right", and a blocked move stays in place.

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/temporal_options.hpp"
#include "bellmanite/mdp.hpp"

namespace bellmanite::learn {

/// 4 by 12, from (3, 0) to (3, 11). A move costs 1; one into the cliff between them costs 100 and
/// leads back to the start.
Mdp cliff_walking();

/// 7 by 10, from (3, 0) to (3, 7), under a wind that blows upward. A move costs 1.
Mdp windy_grid();

/// 6 by 9 with seven walls, from (2, 0) to (0, 8), which pays 1.
Mdp dyna_maze();

struct RandomWalkOptions {
  std::int64_t states = 5;
  /// Each step goes 1..max_jump states to the left or the right, all equally likely.
  std::int64_t max_jump = 1;
  double left_reward = 0;
  double right_reward = 1;
};

/// States 1..n with the one action "walk", from the middle until it leaves at 0 or at n + 1.
Mdp random_walk(const RandomWalkOptions& options = {});

struct FourRoomsOptions {
  std::array<std::int64_t, 2> goal{7, 9};
  double goal_reward = 1;
};

/// The rooms of Sutton, Precup and Singh: 104 cells, from (1, 1) to the goal. A move goes where it
/// is meant to with chance 2/3, and each other way with chance 1/9.
Mdp four_rooms(const FourRoomsOptions& options = {});
/// For any goal: two options for each room, each leading to one of its doorways.
std::vector<Option> hallway_options();

/// Baird's counterexample. In each of the states 1..7, "dashed" leads to any of 1..6 and "solid"
/// to 7. Nothing pays.
Mdp baird();

/// From state 12 down to 0, by one or two states for a reward of -3; from state 1, for -2.
Mdp boyan_chain();

struct ChainWalkOptions {
  std::int64_t states = 4;
  /// Each step from one of these pays 1.
  std::vector<std::int64_t> paying{2, 3};
};

/// The chain of Lagoudakis and Parr: in states 1..n, "left" and "right" go the other way with
/// chance 0.1.
Mdp chain_walk(const ChainWalkOptions& options = {});

// These follow Gymnasium's CartPole-v1, MountainCar-v0 and Acrobot-v1, time limits included.
std::shared_ptr<const Simulator> cart_pole();
std::shared_ptr<const Simulator> mountain_car();
std::shared_ptr<const Simulator> acrobot();

/// Catch, in pixels. A ball falls down a random column, a row each step, while a paddle in the last
/// row moves left, stays or moves right. Catching it pays 1, and missing it -1.
std::shared_ptr<const Simulator> catch_game(std::int64_t rows = 10, std::int64_t columns = 5);

}  // namespace bellmanite::learn

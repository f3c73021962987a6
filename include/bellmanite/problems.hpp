#pragma once

// Ready-made models. All of them have rewards, to be maximised. A parameter out of its range is an
// InputError that names it.

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "bellmanite/mdp.hpp"

namespace bellmanite::problems {

struct DeliveryRobotOptions {
  /// The chance that the elevator arrives full, so that the robot stays where it is.
  double elevator_full = 0.3;
  double wait_cost = 1;
  double ride_cost = 1;
  /// For each of the two flights.
  double stairs_cost = 3;
  double delivery_reward = 20;
};

/// A robot starts in the "lobby" with a parcel for the "office", two flights up. In the lobby and
/// on the "landing" it may "call_elevator" or "take_stairs"; inside the "elevator" it can only
/// "ride". The office is terminal, and is the state set "goal".
Mdp delivery_robot(const DeliveryRobotOptions& options = {});

struct GridWorldOptions {
  /// One line for each row. Blank lines, and spaces around a line, are ignored.
  ///
  ///     .  free         S  a start, all equally likely
  ///     #  wall         G  goal: terminal
  ///     P  pit: terminal
  ///     C  cliff: a move into it ends at a start
  ///
  /// `exit_rewards` and `jump_rewards` give meaning to further characters.
  std::string map =
      "...#...G\n"
      ".#.#.#.P\n"
      ".#...#..\n"
      "S..#....\n";
  /// The chance of moving at right angles to the chosen direction, half of it to each side.
  double slip = 0;
  /// For every action. The rewards below come on top of it.
  double step_reward = -1;
  /// For a move into a wall or off the map, which stays in place.
  double bump_reward = 0;
  /// For a move into such a cell. By default a fall costs 100 with its step.
  double goal_reward = 0;
  double pit_reward = -99;
  double cliff_reward = -99;
  /// Further terminal cells: their character, and the reward for a move into one.
  std::map<char, double> exit_rewards{};
  /// With {'A', 10}, any action in a cell 'A' pays 10 and leads to the one cell 'a'.
  std::map<char, double> jump_rewards{};
};

/// The states are the cells that are neither wall nor cliff, labelled (row, column) from the top
/// left, row by row. The actions are "up", "down", "left" and "right". The state sets are "goal",
/// "pit" and one for each character of `exit_rewards`, as far as the map has such cells.
Mdp grid_world(const GridWorldOptions& options = {});

struct CarRentalOptions {
  /// In each of the two lots. Further cars are lost.
  std::int64_t max_cars = 20;
  std::int64_t max_move = 5;
  /// The daily Poisson means at the first and the second lot.
  std::array<double, 2> mean_requests{3, 4};
  std::array<double, 2> mean_returns{3, 2};
  double rental_reward = 10;
  double move_cost = 2;
};

/// Jack's car rental (Sutton and Barto), with the Poisson tails counted in full. A state is the
/// cars in the two lots in the evening. An action, -max_move..max_move, moves cars that are there
/// from the first lot to the second. Returned cars can be rented from the next day on.
/// The model is dense: it has about 2 * max_move * max_cars^4 transitions.
Mdp car_rental(const CarRentalOptions& options = {});

struct GamblerOptions {
  std::int64_t goal = 100;
  double win_probability = 0.4;
};

/// The gambler's problem (Sutton and Barto). A state is the capital, 0..goal, and an action is a
/// stake, 1..min(capital, goal - capital). Reaching the goal pays 1, so an undiscounted value is
/// the chance of that. Both ends are terminal, and are the state sets "ruin" and "goal".
Mdp gambler(const GamblerOptions& options = {});

struct ForestOptions {
  std::int64_t num_states = 3;
  /// For waiting, and for cutting, when the forest is at its oldest.
  double wait_reward = 4;
  double cut_reward = 2;
  double fire_probability = 0.1;
};

/// Forest management, as in the MDP Toolbox. A state is the forest's age. To "wait" lets it grow
/// older unless it burns down to age 0. To "cut" leads to age 0, and pays 1 at every age between
/// the youngest and the oldest.
Mdp forest(const ForestOptions& options = {});

struct GarnetOptions {
  std::int64_t num_states = 100;
  std::int64_t num_actions = 4;
  /// The number of distinct next states of each state-action pair.
  std::int64_t branching = 5;
  std::uint64_t seed = 0;
};

/// A random model. Next states are uniform, their probabilities are uniform on the simplex, and
/// each pair's reward is uniform on [0, 1). A seed gives the same model on every platform.
Mdp garnet(const GarnetOptions& options = {});

}  // namespace bellmanite::problems

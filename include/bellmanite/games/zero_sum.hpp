#pragma once

#include <cstdint>
#include <vector>

#include "bellmanite/games/game.hpp"
#include "bellmanite/games/options.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::games {

/// Arrays are in the order of the states, and values are the first player's.
struct ZeroSumSolution {
  std::vector<double> values;
  /// The first player's strategy earns at least `lower` whatever the second does, and the second's
  /// concedes at most `upper`, rounding included. The game's value is between them.
  std::vector<double> lower;
  std::vector<double> upper;
  /// The largest distance from `values` to either bound.
  double error_bound = 0;
  Strategies strategies;
  bool converged = false;
  /// What really ran.
  Method method = Method::kAuto;
  /// The sweeps in which every state's matrix game was solved.
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// Shapley's equation: V(s) is the value of the matrix game r(s, a, b) + discount * E V(s').
///
/// The discount may be 1 if the game ends whatever the players do. Each state's error is at most
/// atol + rtol * |V(s)|, with the defaults of an Mdp; a miss throws
/// AccuracyErrorOf<ZeroSumSolution>. The bounds come from solving each player's best response as an
/// Mdp, so no method is trusted.
///
/// An iteration costs a pass over the transitions and a matrix game for each state. Strategy
/// iteration, the default, adds the solve of one Mdp, and usually needs fewer than ten.
ZeroSumSolution solve(const Game& game, double discount, const Options& options = {});

}  // namespace bellmanite::games

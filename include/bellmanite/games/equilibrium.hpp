#pragma once

#include <cstdint>
#include <vector>

#include "bellmanite/games/game.hpp"
#include "bellmanite/games/options.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::games {

/// Strategies, what they are worth, and how far they are from an equilibrium. Arrays have a block
/// of states for each player.
struct Profile {
  Strategies strategies;
  /// lower <= what the strategies are worth <= upper, rounding included.
  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
  /// The largest distance from `values` to either bound.
  double error_bound = 0;
  /// No plan, stationary or not, gains a player more than this by deviating alone, from that state.
  /// It is the upper bound of their best response, solved as an Mdp, less `lower`.
  std::vector<double> state_gains;
  /// The largest of each player's.
  std::vector<double> gains;
  /// After `nash`, whether the gains are within the tolerance; after `evaluate`, the values.
  bool converged = false;
  /// What found the strategies.
  Method method = Method::kAuto;
  /// The sweeps over the states' games, and the steps along the path.
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// The values of stationary strategies, and each player's gain from deviating.
///
/// `discounts` has one for all players, or one for each. The tolerance is that of an Mdp's values,
/// and a miss throws AccuracyErrorOf<Profile>. It costs three Mdp solves for each player.
Profile evaluate(const Game& game, const Strategies& strategies,
                 const std::vector<double>& discounts, const Options& options = {});

/// A stationary Nash equilibrium: in every state, no player gains more than atol + rtol * |V(s)| by
/// deviating. With neither, the limit is 5e-7 of that player's largest value, or of the largest
/// reward that they expect in one step. Failing that, it throws AccuracyErrorOf<Profile>.
///
/// Strategy iteration costs a pass over the transitions and a solve of each player's values for
/// each sweep, and may cycle. The homotopy converges on almost every game, but each of its steps
/// factors a dense matrix of order states * players, which may be 2,048 at most. The default tries
/// one after the other.
Profile nash(const Game& game, const std::vector<double>& discounts, const Options& options = {});

}  // namespace bellmanite::games

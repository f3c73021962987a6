#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bellmanite/games/equilibrium.hpp"
#include "games/call.hpp"
#include "games/game_model.hpp"

namespace bellmanite::games {

/// A discount for each player, checked, with the longest horizon among them.
struct Patience {
  Patience(const GameModel& game, const std::vector<double>& given, Call& call);

  std::vector<double> discounts;
  double horizon = 1;
};

struct Assessment {
  /// `converged` is about the values.
  Profile profile;
  /// Why the values are not within the tolerance, and why the gains are not.
  std::optional<std::string> inaccuracy;
  std::optional<std::string> deviation;
};

/// Solves each player's values and best response as Mdps.
Assessment assess(const GameModel& game, Strategies strategies, const Patience& patience,
                  Call& call);

}  // namespace bellmanite::games

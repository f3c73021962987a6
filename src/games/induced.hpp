#pragma once

#include "base/team.hpp"
#include "games/game_model.hpp"

namespace bellmanite::games {

inline constexpr int kNobody = -1;

/// Rounded to the nearest, a mean reward's error is among the reward's facts. Rounded down or up it
/// needs none, so a state where nothing cancels keeps its own digits.
enum class Rounding : std::uint8_t { kNearest, kDown, kUp };

/// The Mdp that is left to `chooser` when all others follow their strategies, with the rewards of
/// `payee`. For kNobody, it is a Markov chain.
Mdp induced_mdp(const GameModel& game, const Strategies& strategies, int chooser, int payee,
                detail::Team& team, Rounding rounding = Rounding::kNearest);

/// The Markov chain of the strategies, with a reward for each state in place of the game's.
Mdp induced_chain(const GameModel& game, const Strategies& strategies,
                  std::span<const double> rewards, detail::Team& team);

}  // namespace bellmanite::games

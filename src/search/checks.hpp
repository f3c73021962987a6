#pragma once

// Calls of a game whose answers are checked, since it may be any user's.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "bellmanite/search/judging.hpp"

// This layer's parts have a namespace of their own, since their names are common ones.
namespace bellmanite::search::detail {
using namespace bellmanite::detail;

/// Where something is cut short that has no limit of its own.
inline constexpr std::int64_t kUsualLongestEpisode = 1000;

/// The same, but long enough to fill a board.
inline std::int64_t usual_longest(const Game& game) {
  return std::max<std::int64_t>(kUsualLongestEpisode,
                                game.rules().players > 1 ? game.observation_size() : 0);
}

inline bool is_position(double number, StateIndex count) {
  return number >= 0 && number < count && number == std::floor(number);
}

void check_state(const Game& game, std::span<const double> state);

/// `room` has an entry for each action of the game.
inline std::span<ActionIndex> available(const Game& game, std::span<const double> state,
                                        std::span<ActionIndex> room) {
  const std::int32_t count = game.actions(state, room);
  if (count < 0 || count > std::ssize(room)) {
    refuse("the game lists {} actions in a state, and has {} in all", count, room.size());
  }
  for (const ActionIndex action : room.first(count)) {
    if (action < 0 || action >= std::ssize(room)) {
      refuse("the game lists the action {}, but its actions are 0 to {}", action, room.size() - 1);
    }
  }
  return room.first(count);
}

/// Proofs rest on the game's bound, so one that is seen to be wrong must not be used.
inline void check_return(const Game& game, double earned) {
  const std::optional<double>& largest = game.rules().largest_return;
  if (largest && std::abs(earned) > *largest * (1 + 1e-9)) {
    refuse("largest_return is {}, but the game has a return of {}", *largest, earned);
  }
}

inline Transition checked_advance(const Game& game, std::span<double> state, ActionIndex action,
                                  Random& random) {
  const std::uint64_t before = random.position;
  const Transition made = game.advance(state, action, random);
  if (!std::isfinite(made.reward)) refuse("action {}: the reward is {}", action, made.reward);
  if (made.terminated) check_return(game, made.reward);
  if (random.position != before && !game.rules().chance) {
    refuse("the game draws random numbers, so its rules must say that it has chance");
  }
  return made;
}

/// 1 if player 0 is to move, and otherwise -1.
inline std::int8_t side_of(const Game& game, std::span<const double> state) {
  if (game.rules().players == 1) return 1;
  const std::int32_t player = game.player(state);
  if (player != 0 && player != 1) refuse("the player to move must be 0 or 1, not {}", player);
  return static_cast<std::int8_t>(1 - 2 * player);
}

inline ActionIndex any_of(std::span<const ActionIndex> actions, Random& random) {
  return actions[random.below(static_cast<std::int32_t>(actions.size()))];
}

ActionIndex checked_choice(const Player& player, std::span<const double> state,
                           std::span<const ActionIndex> actions);

std::uint64_t hash_of(std::span<const double> state);

}  // namespace bellmanite::search::detail

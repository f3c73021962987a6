#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "bellmanite/games/game.hpp"
#include "model/model.hpp"

namespace bellmanite::games {

inline std::int64_t count_in(const Choices& choices, StateIndex state) {
  return choices.first[state + 1] - choices.first[state];
}

/// A state's part of an array that has an entry for each choice.
template <typename Vector>
auto part_in(const Choices& choices, StateIndex state, Vector& by_choice) {
  return std::span(by_choice).subspan(choices.first[state], count_in(choices, state));
}

/// Whether no choice makes a difference.
inline bool is_flat(std::span<const double> payoffs) {
  return std::ranges::adjacent_find(payoffs, std::not_equal_to()) == payoffs.end();
}

inline void make_uniform(std::span<double> strategy) {
  for (double& probability : strategy) probability = 1 / static_cast<double>(strategy.size());
}

/// What a Game holds. A state's joint actions form a tensor of cells, in which the last player's
/// choice changes fastest. Cells are numbered like pairs.
struct GameModel {
  GameModel(Mdp joint_mdp, std::vector<Labels> own_actions, std::span<const ActionIndex> parts);

  [[nodiscard]] int players() const { return static_cast<int>(actions.size()); }
  [[nodiscard]] StateIndex states() const { return joint.num_states(); }
  [[nodiscard]] const detail::Reward& reward(int player) const {
    return joint.rewards[joint.rewards.size() == 1 ? 0 : player];
  }
  /// What to multiply `reward` by.
  [[nodiscard]] double sign(int player) const {
    return player > 0 && joint.rewards.size() == 1 ? -1 : 1;
  }
  [[nodiscard]] std::span<const PairIndex> cells(StateIndex state) const {
    return std::span(pair_of_cell).subspan(joint.first_pair[state], joint.num_pairs(state));
  }

  void check_player(int player) const;
  void check_strategy(std::span<const double> strategy, int player) const;
  /// All but that of the player `unread`.
  void check_strategies(const Strategies& strategies, int unread = -1) const;

  Mdp mdp;
  const detail::Model& joint = mdp.model();
  std::vector<Labels> actions;
  std::vector<Choices> choices;
  std::vector<PairIndex> pair_of_cell;
  bool is_zero_sum = false;
  bool is_turn_based = true;

 private:
  void check_rewards() const;
  void arrange(StateIndex state, std::span<const ActionIndex> parts);
  [[noreturn]] void refuse_gap(StateIndex state, std::span<const ActionIndex> parts) const;
};

}  // namespace bellmanite::games

#include "games/game_model.hpp"

#include <cmath>
#include <set>

#include "base/refuse.hpp"

namespace bellmanite::games {

using detail::refuse;

GameModel::GameModel(Mdp joint_mdp, std::vector<Labels> own_actions,
                     std::span<const ActionIndex> parts)
    : mdp(std::move(joint_mdp)), actions(std::move(own_actions)) {
  constexpr std::size_t kMostPlayers = 64;
  if (actions.empty() || actions.size() > kMostPlayers) {
    refuse("the game has {} players; it must have from 1 to {}", actions.size(), kMostPlayers);
  }
  if (parts.size() != joint.actions.size() * actions.size()) {
    refuse("there are {} parts for {} joint actions of {} players", parts.size(),
           joint.actions.size(), players());
  }
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const std::size_t player = at % actions.size();
    if (parts[at] >= 0 && parts[at] < actions[player].size()) continue;
    refuse("joint action {}: action {} is not among player {}'s {}", at / actions.size(), parts[at],
           player, actions[player].size());
  }
  check_rewards();
  choices.assign(players(), {.first = {0}, .actions = {}});
  pair_of_cell.assign(joint.num_pairs(), -1);
  for (StateIndex state = 0; state < states(); ++state) arrange(state, parts);
  is_zero_sum = players() == 2 && std::ranges::equal(reward(0).expected, reward(1).expected,
                                                     [&](double first, double second) {
                                                       return first == -sign(1) * second;
                                                     });
}

void GameModel::check_rewards() const {
  if (!joint.durations.empty()) refuse("a game must be in discrete time");
  const std::int64_t rewards = std::ssize(joint.rewards);
  if (rewards != players() && !(rewards == 1 && players() == 2)) {
    refuse(
        "a game needs a reward for each player, or one that the second of two pays the first; this "
        "has {} for {} players",
        rewards, players());
  }
  for (const detail::Reward& each : joint.rewards) {
    for (const std::string& place : {each.place_of_minus_infinity, each.place_of_plus_infinity}) {
      if (!place.empty()) refuse("{}: {} is infinite; a game's must be finite", place, each.name);
    }
  }
}

void GameModel::arrange(StateIndex state, std::span<const ActionIndex> parts) {
  const std::int64_t pairs = joint.num_pairs(state);
  const auto part = [&](std::int64_t pair, int player) {
    return parts[std::int64_t{joint.action_at(state, pair)} * players() + player];
  };
  double combinations = pairs > 0 ? 1 : 0;
  int choosers = 0;
  for (int player = 0; player < players(); ++player) {
    std::vector<ActionIndex>& own = choices[player].actions;
    const std::int64_t first = std::ssize(own);
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      // In the usual order, this leaves nothing to sort.
      const ActionIndex action = part(pair, player);
      const std::int64_t place = first + action;
      const bool is_known = place < std::ssize(own) && own[place] == action;
      if (!is_known && (pair == 0 || action != own.back())) own.push_back(action);
    }
    std::sort(own.begin() + first, own.end());
    own.erase(std::unique(own.begin() + first, own.end()), own.end());
    choices[player].first.push_back(std::ssize(own));
    combinations *= static_cast<double>(count_in(choices[player], state));
    choosers += static_cast<int>(count_in(choices[player], state) > 1);
  }
  is_turn_based = is_turn_based && choosers <= 1;
  if (combinations > static_cast<double>(pairs)) refuse_gap(state, parts);
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    std::int64_t cell = 0;
    for (int player = 0; player < players(); ++player) {
      const auto own = part_in(choices[player], state, choices[player].actions);
      cell = cell * std::ssize(own) +
             (std::ranges::lower_bound(own, part(pair, player)) - own.begin());
    }
    PairIndex& held = pair_of_cell[joint.first_pair[state] + cell];
    if (held >= 0) {
      refuse("{}: another joint action has the same parts",
             joint.place(state, joint.action_at(state, pair)));
    }
    held = joint.first_pair[state] + pair;
  }
}

void GameModel::refuse_gap(StateIndex state, std::span<const ActionIndex> parts) const {
  std::set<std::vector<ActionIndex>> present;
  for (std::int64_t pair = 0; pair < joint.num_pairs(state); ++pair) {
    const auto own = parts.subspan(joint.action_at(state, pair) * actions.size(), actions.size());
    present.emplace(own.begin(), own.end());
  }
  std::vector<ActionIndex> wanted(players());
  for (std::int64_t cell = 0; cell == 0 || present.contains(wanted); ++cell) {
    std::int64_t rest = cell;
    for (int player = players() - 1; player >= 0; --player) {
      const auto own = part_in(choices[player], state, choices[player].actions);
      wanted[player] = own[rest % std::ssize(own)];
      rest /= std::ssize(own);
    }
  }
  std::string text;
  for (int player = 0; player < players(); ++player) {
    text += (player > 0 ? ", " : "") + actions[player][wanted[player]].text();
  }
  refuse("{}: the joint action ({}) is missing; a state needs every combination of its actions",
         joint.place(state), text);
}

void GameModel::check_player(int player) const {
  if (player < 0 || player >= players()) {
    refuse("player {} is not among the {} players", player, players());
  }
}

void GameModel::check_strategy(std::span<const double> strategy, int player) const {
  const Choices& own = choices[player];
  if (strategy.size() != own.actions.size()) {
    refuse("player {}'s strategy has {} probabilities for {} choices", player, strategy.size(),
           own.actions.size());
  }
  for (StateIndex state = 0; state < states(); ++state) {
    double sum = 0;
    for (std::int64_t choice = own.first[state]; choice < own.first[state + 1]; ++choice) {
      sum += strategy[choice];
      if (strategy[choice] >= 0) continue;
      refuse("{}, action {}: player {}'s probability is {}", joint.place(state),
             actions[player][own.actions[choice]].text(), player, strategy[choice]);
    }
    if (count_in(own, state) > 0 && std::abs(sum - 1) > detail::kSumTolerance) {
      refuse("{}: player {}'s probabilities sum to {:.12g}, not 1", joint.place(state), player,
             sum);
    }
  }
}

void GameModel::check_strategies(const Strategies& strategies, int unread) const {
  if (std::ssize(strategies) != players()) {
    refuse("there are {} strategies for {} players", strategies.size(), players());
  }
  for (int player = 0; player < players(); ++player) {
    if (player != unread) check_strategy(strategies[player], player);
  }
}

}  // namespace bellmanite::games

#include "bellmanite/games/game.hpp"

#include <map>
#include <unordered_set>

#include "base/refuse.hpp"
#include "games/game_model.hpp"
#include "games/induced.hpp"

namespace bellmanite::games {
namespace {

/// The distinct labels of a column.
Labels labels_in(const std::vector<const Label*>& column) {
  std::vector<Label> distinct;
  std::unordered_set<Label> seen;
  std::vector<std::int64_t> integers;
  for (const Label* label : column) {
    if (!seen.insert(*label).second) continue;
    distinct.push_back(*label);
    if (const auto* number = std::get_if<std::int64_t>(&label->value()))
      integers.push_back(*number);
  }
  if (integers.size() < distinct.size()) return Labels(std::move(distinct));
  std::ranges::sort(integers);
  return Labels(std::vector<Label>(integers.begin(), integers.end()));
}

}  // namespace

Game::Game(const Mdp& joint, std::vector<Labels> actions, std::span<const ActionIndex> parts) {
  const std::vector<ActionIndex> own(parts.begin(), parts.end());
  model_ = std::make_shared<GameModel>(joint, std::move(actions), own);
}

Game::Game(const Mdp& joint, const std::vector<ActionIndex>& action_counts) {
  double combinations = 1;
  std::vector<Labels> actions;
  for (const ActionIndex count : action_counts) {
    if (count < 1) detail::refuse("player {} has {} actions", actions.size(), count);
    combinations *= count;
    actions.push_back(Labels::range(count));
  }
  if (combinations != joint.actions().size()) {
    detail::refuse("there are {} joint actions for {} combinations of the players' actions",
                   joint.actions().size(), combinations);
  }
  std::vector<ActionIndex> parts(joint.actions().size() * actions.size());
  auto part = parts.rbegin();
  for (ActionIndex action = joint.actions().size() - 1; action >= 0; --action) {
    ActionIndex rest = action;
    for (std::size_t player = action_counts.size(); player-- > 0; rest /= action_counts[player]) {
      *part++ = rest % action_counts[player];
    }
  }
  model_ = std::make_shared<GameModel>(joint, std::move(actions), parts);
}

Game Game::from_rows(std::span<const GameRow> rows) {
  if (rows.empty()) detail::refuse("the game has no rows");
  std::vector<const Label*> ends;
  std::vector<std::vector<const Label*>> columns(rows[0].actions.size());
  std::vector<std::vector<double>> rewards(rows[0].rewards.size());
  std::vector<double> probabilities;
  for (const GameRow& row : rows) {
    if (row.actions.size() != columns.size() || row.rewards.size() != rewards.size()) {
      detail::refuse("row {} has {} actions and {} rewards, and the first row {} and {}",
                     probabilities.size(), row.actions.size(), row.rewards.size(), columns.size(),
                     rewards.size());
    }
    ends.insert(ends.end(), {&row.state, &row.next_state});
    probabilities.push_back(row.probability);
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(&row.actions[i]);
    for (std::size_t i = 0; i < rewards.size(); ++i) rewards[i].push_back(row.rewards[i]);
  }
  const Labels states = labels_in(ends);
  std::vector<Labels> actions(columns.size());
  std::ranges::transform(columns, actions.begin(), labels_in);

  std::map<std::vector<ActionIndex>, ActionIndex> numbers;
  std::vector<ActionIndex> parts;
  std::vector<Label> names;
  std::vector<std::int32_t> from;
  std::vector<std::int32_t> by;
  std::vector<std::int32_t> to;
  for (const GameRow& row : rows) {
    std::vector<ActionIndex> own(actions.size());
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = *actions[i].find(row.actions[i]);
    const auto [entry, is_new] = numbers.try_emplace(own, static_cast<ActionIndex>(names.size()));
    if (is_new) {
      std::string name;
      for (const Label& action : row.actions) name += (name.empty() ? "(" : ", ") + action.text();
      names.emplace_back(name + ")");
      parts.insert(parts.end(), own.begin(), own.end());
    }
    from.push_back(*states.find(row.state));
    by.push_back(entry->second);
    to.push_back(*states.find(row.next_state));
  }
  using Column = std::span<const std::int32_t>;
  RowArrays table{states.size(), Column(from), Column(by), Column(to), probabilities};
  for (const std::vector<double>& reward : rewards) {
    table.rewards.push_back(
        {reward, RewardOn::kTransition, "reward " + std::to_string(table.rewards.size())});
  }
  const ModelOptions labels{.state_labels = states, .action_labels = Labels(std::move(names))};
  return {Mdp::from_rows(table, labels), std::move(actions), parts};
}

const Mdp& Game::mdp() const { return model_->mdp; }
int Game::num_players() const { return model_->players(); }
bool Game::is_zero_sum() const { return model_->is_zero_sum; }
bool Game::is_turn_based() const { return model_->is_turn_based; }

const Labels& Game::actions(int player) const {
  model_->check_player(player);
  return model_->actions[player];
}

const Choices& Game::choices(int player) const {
  model_->check_player(player);
  return model_->choices[player];
}

Strategies Game::uniform_strategies() const {
  Strategies strategies;
  for (const Choices& own : model_->choices) {
    std::vector<double>& strategy = strategies.emplace_back();
    for (StateIndex state = 0; state < model_->states(); ++state) {
      const std::int64_t count = count_in(own, state);
      if (count > 0) strategy.insert(strategy.end(), count, 1 / static_cast<double>(count));
    }
  }
  return strategies;
}

Mdp Game::against(const Strategies& strategies, int player) const {
  model_->check_player(player);
  model_->check_strategies(strategies, player);
  detail::Team team(0);
  return induced_mdp(*model_, strategies, player, player, team);
}

}  // namespace bellmanite::games

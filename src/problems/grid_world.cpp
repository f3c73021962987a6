#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/refuse.hpp"
#include "bellmanite/problems.hpp"
#include "problems/grid_map.hpp"
#include "problems/pair_table.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {
namespace {

struct Direction {
  const char* name;
  int down;
  int right;
};
constexpr std::array<Direction, 4> kDirections{
    {{"up", -1, 0}, {"down", 1, 0}, {"left", 0, -1}, {"right", 0, 1}}};

class GridWorld {
 public:
  explicit GridWorld(const GridWorldOptions& options)
      : options_(options),
        map_(options),
        exit_rewards_(options.exit_rewards),
        starts_(map_.find_all(GridMap::kStart)),
        states_(map_.height(), std::vector<StateIndex>(map_.width())) {
    exit_rewards_[GridMap::kGoal] = options.goal_reward;
    exit_rewards_[GridMap::kPit] = options.pit_reward;
    for (const auto& [jump, reward] : options.jump_rewards) {
      landings_[jump] = map_.find_all(GridMap::landing_of(jump)).front();
    }
    for (int row = 0; row < map_.height(); ++row) {
      for (int column = 0; column < map_.width(); ++column) {
        const char symbol = map_.at({row, column});
        if (symbol == GridMap::kWall || symbol == GridMap::kCliff) continue;
        states_[row][column] = static_cast<StateIndex>(cells_.size());
        cells_.push_back({row, column});
      }
    }
    if (cells_.empty()) detail::refuse("map: it has nothing but walls");
  }

  [[nodiscard]] Mdp build() const {
    const auto num_states = static_cast<std::int64_t>(cells_.size());
    PairTable table(num_states, num_states * std::ssize(kDirections), 3, RewardOn::kTransition);
    for (const Cell cell : cells_) {
      if (exit_rewards_.contains(map_.at(cell))) continue;
      for (ActionIndex action = 0; action < std::ssize(kDirections); ++action) {
        table.add_pair(state_at(cell), action);
        add_outcomes(table, cell, kDirections[action]);
      }
    }
    return table.build(model_options());
  }

 private:
  [[nodiscard]] StateIndex state_at(Cell cell) const { return states_[cell.row][cell.column]; }

  void add_outcomes(PairTable& table, Cell from, Direction direction) const {
    if (const auto jump = landings_.find(map_.at(from)); jump != landings_.end()) {
      table.add_outcome(state_at(jump->second), 1,
                        options_.step_reward + options_.jump_rewards.at(jump->first));
      return;
    }
    const auto [name, down, right] = direction;
    add_move(table, from, {from.row + down, from.column + right}, 1 - options_.slip);
    add_move(table, from, {from.row + right, from.column + down}, options_.slip / 2);
    add_move(table, from, {from.row - right, from.column - down}, options_.slip / 2);
  }

  void add_move(PairTable& table, Cell from, Cell to, double probability) const {
    const char symbol = map_.at(to);
    if (symbol == GridMap::kWall) {
      table.add_outcome(state_at(from), probability, options_.step_reward + options_.bump_reward);
    } else if (symbol == GridMap::kCliff) {
      for (const Cell start : starts_) {
        table.add_outcome(state_at(start), probability / static_cast<double>(starts_.size()),
                          options_.step_reward + options_.cliff_reward);
      }
    } else {
      const auto exit = exit_rewards_.find(symbol);
      table.add_outcome(state_at(to), probability,
                        options_.step_reward + (exit == exit_rewards_.end() ? 0 : exit->second));
    }
  }

  [[nodiscard]] ModelOptions model_options() const {
    ModelOptions model;
    std::vector<Label> states;
    states.reserve(cells_.size());
    for (const Cell cell : cells_) {
      states.push_back({cell.row, cell.column});
      const char symbol = map_.at(cell);
      if (exit_rewards_.contains(symbol))
        model.state_sets[set_name(symbol)].push_back(state_at(cell));
    }
    model.state_labels = Labels(std::move(states));

    std::vector<Label> actions;
    actions.reserve(kDirections.size());
    for (const Direction& direction : kDirections) actions.emplace_back(direction.name);
    model.action_labels = Labels(std::move(actions));

    if (!starts_.empty()) model.start.resize(cells_.size());
    for (const Cell start : starts_) {
      model.start[state_at(start)] = 1 / static_cast<double>(starts_.size());
    }
    return model;
  }

  static std::string set_name(char exit) {
    if (exit == GridMap::kGoal) return "goal";
    if (exit == GridMap::kPit) return "pit";
    return {exit};
  }

  const GridWorldOptions& options_;
  GridMap map_;
  std::map<char, double> exit_rewards_;
  std::map<char, Cell> landings_;
  std::vector<Cell> starts_;
  std::vector<Cell> cells_;
  std::vector<std::vector<StateIndex>> states_;
};

}  // namespace

Mdp grid_world(const GridWorldOptions& options) {
  check_probability("slip", options.slip);
  check_finite("step_reward", options.step_reward);
  check_finite("bump_reward", options.bump_reward);
  check_finite("goal_reward", options.goal_reward);
  check_finite("pit_reward", options.pit_reward);
  check_finite("cliff_reward", options.cliff_reward);
  for (const auto& [symbol, reward] : options.exit_rewards) check_finite("exit_rewards", reward);
  for (const auto& [symbol, reward] : options.jump_rewards) check_finite("jump_rewards", reward);
  return GridWorld(options).build();
}

}  // namespace bellmanite::problems

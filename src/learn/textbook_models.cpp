#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "bellmanite/builder.hpp"
#include "bellmanite/learn/environments.hpp"
#include "bellmanite/problems.hpp"
#include "learn/internal.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::learn {
namespace {

using Cell = std::array<std::int64_t, 2>;

struct Move {
  const char* name;
  int down;
  int right;
};
constexpr std::array<Move, 4> kMoves{
    {{"up", -1, 0}, {"down", 1, 0}, {"left", 0, -1}, {"right", 0, 1}}};

Label label_of(Cell cell) { return {cell[0], cell[1]}; }

/// A letter for each room, and a digit for each doorway.
constexpr std::array<std::string_view, 13> kRooms{
    "#############", "#aaaaa#bbbbb#", "#aaaaa#bbbbb#", "#aaaaa0bbbbb#", "#aaaaa#bbbbb#",
    "#aaaaa#bbbbb#", "##3####bbbbb#", "#ddddd###1###", "#ddddd#ccccc#", "#ddddd#ccccc#",
    "#ddddd2ccccc#", "#ddddd#ccccc#", "#############"};

char room_at(Cell cell) { return kRooms[cell[0]][cell[1]]; }

std::vector<Cell> room_cells() {
  std::vector<Cell> cells;
  for (std::int64_t row = 0; row < std::ssize(kRooms); ++row) {
    for (std::int64_t column = 0; column < std::ssize(kRooms); ++column) {
      if (room_at({row, column}) != '#') cells.push_back({row, column});
    }
  }
  return cells;
}

MdpBuilder rooms(const FourRoomsOptions& options) {
  MdpBuilder builder;
  for (const Cell cell : room_cells()) builder.state(label_of(cell));
  for (const Cell cell : room_cells()) {
    for (const Move& meant : kMoves) {
      for (const Move& made : kMoves) {
        Cell next{cell[0] + made.down, cell[1] + made.right};
        if (room_at(next) == '#') next = cell;
        builder.add(label_of(cell), meant.name, label_of(next), &made == &meant ? 2.0 / 3 : 1.0 / 9,
                    next == options.goal ? options.goal_reward : 0);
      }
    }
  }
  return builder;
}

}  // namespace

Mdp cliff_walking() {
  return problems::grid_world({.map = "............\n"
                                      "............\n"
                                      "............\n"
                                      "SCCCCCCCCCCG\n"});
}

Mdp dyna_maze() {
  return problems::grid_world({.map = ".......#G\n"
                                      "..#....#.\n"
                                      "S.#....#.\n"
                                      "..#......\n"
                                      ".....#...\n"
                                      ".........\n",
                               .step_reward = 0,
                               .goal_reward = 1});
}

Mdp windy_grid() {
  constexpr int kRows = 7;
  constexpr std::array kWind{0, 0, 0, 1, 1, 1, 2, 2, 1, 0};
  constexpr int kColumns = kWind.size();
  MdpBuilder builder;
  for (int cell = 0; cell < kRows * kColumns; ++cell) {
    builder.state({cell / kColumns, cell % kColumns});
  }
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      for (const Move& move : kMoves) {
        const Label next{std::clamp(row + move.down - kWind[column], 0, kRows - 1),
                         std::clamp(column + move.right, 0, kColumns - 1)};
        builder.add({row, column}, move.name, next, 1, -1);
      }
    }
  }
  return builder.start({3, 0}).terminal({3, 7}).add_to_set("goal", {3, 7}).build();
}

Mdp random_walk(const RandomWalkOptions& options) {
  constexpr std::int32_t kMostMoves = 10'000'000;
  const std::int64_t states = problems::checked_count("states", options.states, 1, kMostMoves);
  const std::int64_t reach = problems::checked_count(
      "max_jump", options.max_jump, 1, static_cast<std::int32_t>(kMostMoves / states));
  problems::check_finite("left_reward", options.left_reward);
  problems::check_finite("right_reward", options.right_reward);
  MdpBuilder builder;
  const double chance = 0.5 / static_cast<double>(reach);
  for (std::int64_t state = 1; state <= states; ++state) {
    for (std::int64_t jump = 1; jump <= reach; ++jump) {
      builder.add(state, "walk", std::max<std::int64_t>(state - jump, 0), chance,
                  state - jump < 1 ? options.left_reward : 0);
      builder.add(state, "walk", std::min(state + jump, states + 1), chance,
                  state + jump > states ? options.right_reward : 0);
    }
  }
  return builder.start((states + 1) / 2).build();
}

Mdp four_rooms(const FourRoomsOptions& options) {
  if (std::ranges::count(room_cells(), options.goal) == 0) {
    detail::refuse("goal: {} is not a free cell", label_of(options.goal).text());
  }
  problems::check_finite("goal_reward", options.goal_reward);
  const Label goal = label_of(options.goal);
  return rooms(options).start({1, 1}).terminal(goal).add_to_set("goal", goal).build();
}

std::vector<Option> hallway_options() {
  constexpr std::array kNames{"north-west", "north-east", "south-east", "south-west"};
  const Mdp mdp = rooms({}).build();
  const std::vector<Cell> cells = room_cells();
  std::vector<Option> options;
  for (int room = 0; room < 4; ++room) {
    const std::array doors{'0' + room, '0' + (room + 3) % 4};
    for (const int side : {0, 1}) {
      std::vector<StateIndex> within;
      StateIndex target = 0;
      for (StateIndex state = 0; state < std::ssize(cells); ++state) {
        const char symbol = room_at(cells[state]);
        if (symbol == 'a' + room || symbol == doors[1 - side]) within.push_back(state);
        if (symbol == doors[side]) target = state;
      }
      const std::string name = fmt::format("{} to {}", kNames[room], mdp.states()[target].text());
      options.push_back(option_to_reach(mdp, name, within, {&target, 1}));
    }
  }
  return options;
}

Mdp baird() {
  MdpBuilder builder;
  for (int state = 1; state <= 7; ++state) {
    for (int next = 1; next <= 6; ++next) builder.add(state, "dashed", next, 1.0 / 6);
    builder.add(state, "solid", 7, 1);
  }
  return builder.build();
}

Mdp boyan_chain() {
  MdpBuilder builder;
  builder.add(1, "walk", 0, 1, -2);
  for (int state = 2; state <= 12; ++state) {
    builder.add(state, "walk", state - 1, 0.5, -3).add(state, "walk", state - 2, 0.5, -3);
  }
  return builder.start(12).build();
}

Mdp chain_walk(const ChainWalkOptions& options) {
  const std::int32_t states = problems::checked_count("states", options.states, 1, 10'000'000);
  std::vector<double> pay(states + 1);
  for (const std::int64_t state : options.paying) {
    pay[problems::checked_count("paying", state, 1, states)] = 1;
  }
  MdpBuilder builder;
  for (std::int32_t state = 1; state <= states; ++state) {
    const std::int32_t left = std::max(state - 1, 1);
    const std::int32_t right = std::min(state + 1, states);
    builder.add(state, "left", left, 0.9, pay[state]).add(state, "left", right, 0.1, pay[state]);
    builder.add(state, "right", right, 0.9, pay[state]).add(state, "right", left, 0.1, pay[state]);
  }
  return builder.build();
}

}  // namespace bellmanite::learn

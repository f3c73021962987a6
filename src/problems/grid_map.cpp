#include "problems/grid_map.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <sstream>
#include <string_view>

#include "base/refuse.hpp"

namespace bellmanite::problems {
namespace {

std::vector<std::string> trimmed_lines(const std::string& text) {
  constexpr std::string_view kSpace = " \t\r";
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    const std::size_t first = line.find_first_not_of(kSpace);
    if (first == std::string::npos) continue;
    lines.push_back(line.substr(first, line.find_last_not_of(kSpace) + 1 - first));
  }
  return lines;
}

/// Escaped, so that a message stays valid text whatever byte it quotes.
std::string quoted(char symbol) {
  return symbol >= ' ' && symbol <= '~'
             ? fmt::format("'{}'", symbol)
             : fmt::format("byte {:#04x}", static_cast<unsigned char>(symbol));
}

}  // namespace

GridMap::GridMap(const GridWorldOptions& options) : rows_(trimmed_lines(options.map)) {
  if (rows_.empty()) detail::refuse("map: it has no cells");
  check_symbols(options);
  for (int row = 1; row < height(); ++row) {
    if (rows_[row].size() != rows_.front().size()) {
      detail::refuse("map, row {}: it has {} cells, but row 0 has {}", row, rows_[row].size(),
                     width());
    }
  }
  if (!find_all(kCliff).empty() && find_all(kStart).empty()) {
    detail::refuse("map: a cliff leads back to a start, but there is no 'S'");
  }
  for (const auto& [jump, reward] : options.jump_rewards) {
    if (const std::size_t landings = find_all(landing_of(jump)).size(); landings != 1) {
      detail::refuse("map: the jump from '{}' needs one cell '{}', but there are {}", jump,
                     landing_of(jump), landings);
    }
  }
}

void GridMap::check_symbols(const GridWorldOptions& options) const {
  std::string legend{kFree, kWall, kStart, kGoal, kPit, kCliff};
  const auto define = [&legend](std::string_view parameter, char symbol) {
    if (legend.find(symbol) != std::string::npos) {
      detail::refuse("{}: {} already has a meaning", parameter, quoted(symbol));
    }
    legend += symbol;
  };
  for (const auto& [symbol, reward] : options.exit_rewards) {
    if (symbol <= ' ' || symbol > '~') {
      detail::refuse("exit_rewards: {} is not a visible character", quoted(symbol));
    }
    define("exit_rewards", symbol);
  }
  for (const auto& [jump, reward] : options.jump_rewards) {
    if (jump < 'A' || jump > 'Z') {
      detail::refuse("jump_rewards: {} is not a capital letter", quoted(jump));
    }
    define("jump_rewards", jump);
    define("jump_rewards", landing_of(jump));
  }

  for (int row = 0; row < height(); ++row) {
    const std::size_t column = rows_[row].find_first_not_of(legend);
    if (column != std::string::npos) {
      detail::refuse("map, row {}, column {}: {} is none of \"{}\"", row, column,
                     quoted(rows_[row][column]), legend);
    }
  }
}

std::vector<Cell> GridMap::find_all(char symbol) const {
  std::vector<Cell> cells;
  for (int row = 0; row < height(); ++row) {
    for (int column = 0; column < width(); ++column) {
      if (rows_[row][column] == symbol) cells.push_back({.row = row, .column = column});
    }
  }
  return cells;
}

}  // namespace bellmanite::problems

#pragma once

#include <string>
#include <vector>

#include "bellmanite/problems.hpp"

namespace bellmanite::problems {

struct Cell {
  int row = 0;
  int column = 0;
};

/// The text of a grid world, checked against its legend.
class GridMap {
 public:
  static constexpr char kFree = '.';
  static constexpr char kWall = '#';
  static constexpr char kStart = 'S';
  static constexpr char kGoal = 'G';
  static constexpr char kPit = 'P';
  static constexpr char kCliff = 'C';

  explicit GridMap(const GridWorldOptions& options);

  /// Where a jump from a cell with this capital letter lands.
  static char landing_of(char jump) { return static_cast<char>(jump - 'A' + 'a'); }

  [[nodiscard]] int height() const { return static_cast<int>(rows_.size()); }
  [[nodiscard]] int width() const { return static_cast<int>(rows_.front().size()); }
  /// Everything off the map is wall.
  [[nodiscard]] char at(Cell cell) const {
    const bool inside =
        cell.row >= 0 && cell.row < height() && cell.column >= 0 && cell.column < width();
    return inside ? rows_[cell.row][cell.column] : kWall;
  }
  [[nodiscard]] std::vector<Cell> find_all(char symbol) const;

 private:
  void check_symbols(const GridWorldOptions& options) const;

  std::vector<std::string> rows_;
};

}  // namespace bellmanite::problems

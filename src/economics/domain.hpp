#pragma once

// What the methods for a continuous state share.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/continuous.hpp"

namespace bellmanite::detail {

/// A place between two neighbours on a grid. Outside the grid, `share` is below 0 or above 1.
struct Cell {
  Cell(std::span<const double> grid, double x)
      : left(std::upper_bound(grid.begin() + 1, grid.end() - 1, x) - grid.begin() - 1),
        share((x - grid[left]) / (grid[left + 1] - grid[left])) {}

  /// Interpolates one column of a table that has a row for each grid point.
  [[nodiscard]] double of(std::span<const double> table, std::int64_t columns,
                          std::int64_t column) const {
    const double low = table[left * columns + column];
    return low + share * (table[(left + 1) * columns + column] - low);
  }

  std::int64_t left;
  double share;
};

/// Each of some states with each shock, the shock changing fastest.
struct GridPoints {
  GridPoints(std::span<const double> states, std::span<const double> shocks);

  [[nodiscard]] std::int64_t size() const { return std::ssize(state); }
  /// "state 0.5, shock 1.02".
  [[nodiscard]] std::string place(std::int64_t point) const;
  /// Refuses a missing rule, and NaN.
  [[nodiscard]] std::vector<double> ask(const economics::StateRule& rule,
                                        std::string_view name) const;

  std::vector<double> state;
  std::vector<double> shock;
};

/// A domain that has been checked, with its rows of transitions rescaled.
class CheckedDomain {
 public:
  explicit CheckedDomain(const economics::StateSpace& domain);

  /// The expectation over the next shock, in the rows begin..end of a table.
  void expect(std::span<const double> table, std::int64_t begin, std::int64_t end,
              std::span<double> out) const;
  /// Refuses anything but one finite number for each point.
  void check_table(std::span<const double> table, std::string_view name) const;

  std::span<const double> grid;
  std::span<const double> shock_values;
  std::int64_t shocks;
  std::vector<double> transitions;
  GridPoints points;
};

/// Checks the discount and the options, and returns those for a Monitor and a Team.
SolveOptions checked_settings(double discount, const economics::GridOptions& options);

}  // namespace bellmanite::detail

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "bellmanite/games/options.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite::games {

struct MatrixSolution {
  double value = 0;
  /// The row player's strategy earns at least `lower` against every column, and the column
  /// player's concedes at most `upper` to every row, rounding included. The value is between them.
  double lower = 0;
  double upper = 0;
  /// The largest distance from `value` to either bound.
  double error_bound = 0;
  /// The probability of each row, and of each column.
  std::array<std::vector<double>, 2> strategies;
  bool converged = false;
  /// The simplex method's pivots; 0 for a saddle point.
  std::int64_t iterations = 0;
  double seconds = 0;
};

/// max over x of min over y of x' A y, where A is `payoffs`, row after row.
///
/// The error is usually a few roundings. It is at most atol + rtol * |value|; with neither, the
/// value has six digits unless it cancels to about zero. Where doubles fall short, the method goes
/// on in up to 4,096 bits. A miss throws AccuracyErrorOf<MatrixSolution>.
///
/// A pivot costs rows * columns operations, and a random game takes about one for each row and
/// column.
MatrixSolution matrix_game(std::span<const double> payoffs, std::int64_t rows, std::int64_t columns,
                           const Options& options = {});

}  // namespace bellmanite::games

#include "dense/lu.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

namespace bellmanite::dense {
namespace {

struct Range {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  /// About halfway, on a cache line.
  [[nodiscard]] std::int64_t middle() const {
    return begin + (size() + 2 * kLine - 1) / (2 * kLine) * kLine;
  }
};

/// sides[rows, columns] -= factors[rows, known] * sides[known, columns].
template <typename Numbers>
void subtract_known(const Algebra& algebra, const Numbers& factors, Numbers& sides, Range rows,
                    Range known, Range columns) {
  if (rows.size() == 0) return;
  const auto parts_of = [&](const Matrix& left, Matrix& right) {
    return LowParts{left.row(rows.begin) + known.begin, right.row(known.begin) + columns.begin,
                    right.row(rows.begin) + columns.begin};
  };
  const auto product_of = [&](const LowParts& parts) {
    const std::int64_t stride = rounded(sides).stride();
    return Product{.left = parts.left,
                   .left_stride = rounded(factors).stride(),
                   .left_step = 1,
                   .right = parts.right,
                   .right_stride = stride,
                   .out = parts.out,
                   .out_stride = stride,
                   .height = rows.size(),
                   .depth = known.size(),
                   .width = columns.size(),
                   .factor = -1,
                   .add = true,
                   .band = rows.size()};
  };
  if constexpr (std::is_same_v<Numbers, Wide>) {
    const LowParts low = parts_of(factors.low, sides.low);
    algebra.multiply(product_of(parts_of(factors.high, sides.high)), &low);
  } else {
    algebra.multiply(product_of(parts_of(factors, sides)));
  }
}

void swap_rows(Matrix& matrix, std::int64_t one, std::int64_t other) {
  if (one != other) std::swap_ranges(matrix.row(one), matrix.row(one + 1), matrix.row(other));
}

void swap_rows(Wide& matrix, std::int64_t one, std::int64_t other) {
  swap_rows(matrix.high, one, other);
  swap_rows(matrix.low, one, other);
}

void substitute_line(const Algebra& algebra, const Matrix& factors, Matrix& sides, Range rows,
                     Range columns, bool upper) {
  algebra.kernels().substitute({factors.row(rows.begin) + rows.begin, factors.stride(),
                                sides.row(rows.begin) + columns.begin, sides.stride(), rows.size(),
                                columns.size(), upper});
}

void substitute_line(const Algebra& algebra, const Wide& factors, Wide& sides, Range rows,
                     Range columns, bool upper) {
  for (std::int64_t done = 0; done < rows.size(); ++done) {
    const std::int64_t k = upper ? rows.end - 1 - done : rows.begin + done;
    if (upper) {
      sides.divide(k, columns.begin, columns.size(), factors.high(k, k), factors.low(k, k));
    }
    subtract_known(algebra, factors, sides, upper ? Range{rows.begin, k} : Range{k + 1, rows.end},
                   {k, k + 1}, columns);
  }
}

/// Solves with the triangle of L or U that lies in `rows`.
template <typename Numbers>
void substitute_rows(const Algebra& algebra, const Numbers& factors, Numbers& sides, Range rows,
                     Range columns, bool upper) {
  if (rows.size() <= kLine) return substitute_line(algebra, factors, sides, rows, columns, upper);
  Range first{rows.begin, rows.middle()};
  Range second{rows.middle(), rows.end};
  if (upper) std::swap(first, second);
  substitute_rows(algebra, factors, sides, first, columns, upper);
  subtract_known(algebra, factors, sides, second, first, columns);
  substitute_rows(algebra, factors, sides, second, columns, upper);
}

bool eliminate_line(const Algebra& algebra, Matrix& matrix, Range columns, std::int32_t* pivots) {
  return algebra.kernels().eliminate(matrix.row(0), matrix.stride(), matrix.rows(), columns.begin,
                                     pivots);
}

/// Without `pivots`, no rows are swapped.
bool eliminate_line(const Algebra& algebra, Wide& matrix, Range columns, std::int32_t* pivots) {
  const std::int64_t size = matrix.rows();
  for (std::int64_t k = columns.begin; k < columns.end; ++k) {
    if (pivots != nullptr) {
      std::int64_t best = k;
      for (std::int64_t row = k + 1; row < size; ++row) {
        if (std::abs(matrix.high(row, k)) > std::abs(matrix.high(best, k))) best = row;
      }
      pivots[k] = static_cast<std::int32_t>(best);
      swap_rows(matrix, k, best);
    }
    if (!std::isnormal(matrix.high(k, k))) return false;
    if (k + 1 == size) break;
    for (std::int64_t row = k + 1; row < size; ++row) {
      matrix.divide(row, k, 1, matrix.high(k, k), matrix.low(k, k));
    }
    // The kernel updates whole lines, so the columns that are finished are hidden from it.
    alignas(kLine * sizeof(double)) double high[kLine] = {};
    alignas(kLine * sizeof(double)) double low[kLine] = {};
    for (std::int64_t j = k + 1; j < columns.end; ++j) {
      high[j - columns.begin] = matrix.high(k, j);
      low[j - columns.begin] = matrix.low(k, j);
    }
    const std::int64_t stride = matrix.high.stride();
    const LowParts lows{matrix.low.row(k + 1) + k, low, matrix.low.row(k + 1) + columns.begin};
    algebra.multiply(
        {matrix.high.row(k + 1) + k, stride, 1, high, kLine, matrix.high.row(k + 1) + columns.begin,
         stride, size - k - 1, 1, columns.size(), -1, true, size},
        &lows);
  }
  return true;
}

template <typename Numbers>
bool eliminate_columns(const Algebra& algebra, Numbers& matrix, Range columns,
                       std::int32_t* pivots) {
  if (columns.size() <= kLine) return eliminate_line(algebra, matrix, columns, pivots);
  const Range left{columns.begin, columns.middle()};
  const Range right{columns.middle(), columns.end};
  if (!eliminate_columns(algebra, matrix, left, pivots)) return false;
  substitute_rows(algebra, matrix, matrix, left, right, false);
  subtract_known(algebra, matrix, matrix, {left.end, matrix.rows()}, left, right);
  return eliminate_columns(algebra, matrix, right, pivots);
}

}  // namespace

template <typename Numbers>
bool BasicLu<Numbers>::factor(const Numbers& square) {
  factors_ = square;
  pivots_.resize(square.rows());
  return eliminate_columns(algebra_, factors_, {0, square.rows()}, pivots_.data());
}

template <typename Numbers>
void BasicLu<Numbers>::solve(Numbers& sides) const {
  const std::int64_t size = factors_.rows();
  for (std::int64_t k = 0; k < size; ++k) swap_rows(sides, k, pivots_[k]);
  substitute_rows(algebra_, factors_, sides, {0, size}, {0, sides.columns()}, false);
  substitute_rows(algebra_, factors_, sides, {0, size}, {0, sides.columns()}, true);
}

template class BasicLu<Matrix>;
template class BasicLu<Wide>;

void Lu::solve(std::span<double> side) const {
  const std::int64_t size = factors_.rows();
  for (std::int64_t k = 0; k < size; ++k) std::swap(side[k], side[pivots_[k]]);
  const auto known = [&](std::int64_t k, std::int64_t begin, std::int64_t end) {
    return std::transform_reduce(side.data() + begin, side.data() + end, factors_.row(k) + begin,
                                 0.0);
  };
  for (std::int64_t k = 0; k < size; ++k) side[k] -= known(k, 0, k);
  for (std::int64_t k = size - 1; k >= 0; --k) {
    side[k] = (side[k] - known(k, k + 1, size)) / factors_(k, k);
  }
}

void Lu::solve_transposed(std::span<double> side) const {
  const std::int64_t size = factors_.rows();
  const auto subtract = [&](std::int64_t k, std::int64_t begin, std::int64_t end) {
    const double known = side[k];
    for (std::int64_t j = begin; j < end; ++j) side[j] -= known * factors_(k, j);
  };
  for (std::int64_t k = 0; k < size; ++k) {
    side[k] /= factors_(k, k);
    subtract(k, k + 1, size);
  }
  for (std::int64_t k = size - 1; k >= 0; --k) subtract(k, 0, k);
  for (std::int64_t k = size - 1; k >= 0; --k) std::swap(side[k], side[pivots_[k]]);
}

bool is_positive_definite(const Algebra& algebra, Wide symmetric, double margin) {
  const Matrix before = symmetric.high;
  if (!eliminate_columns(algebra, symmetric, {0, symmetric.rows()}, nullptr)) return false;
  for (std::int64_t k = 0; k < symmetric.rows(); ++k) {
    if (!(symmetric.high(k, k) > margin * std::abs(before(k, k)))) return false;
  }
  return true;
}

}  // namespace bellmanite::dense

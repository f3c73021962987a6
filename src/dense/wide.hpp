#pragma once

#include <utility>

#include "dense/matrix.hpp"

namespace bellmanite::dense {

/// A matrix to 32 digits: each entry is the sum of two doubles, of which `high` is the nearest to
/// it. The methods are those of Matrix, so that an algorithm can be written once for both.
struct Wide {
  Matrix high;
  Matrix low;

  Wide() = default;
  Wide(std::int64_t rows, std::int64_t columns) : high(rows, columns), low(rows, columns) {}
  explicit Wide(Matrix exact) : high(std::move(exact)), low(high.rows(), high.columns()) {}
  Wide(Matrix high_part, Matrix low_part) : high(std::move(high_part)), low(std::move(low_part)) {}

  static Wide identity(std::int64_t size) { return Wide(Matrix::identity(size)); }

  void reshape(std::int64_t rows, std::int64_t columns) {
    high.reshape(rows, columns);
    low.reshape(rows, columns);
  }
  [[nodiscard]] std::int64_t rows() const { return high.rows(); }
  [[nodiscard]] std::int64_t columns() const { return high.columns(); }

  [[nodiscard]] Wide block(std::int64_t top, std::int64_t left, std::int64_t rows,
                           std::int64_t columns) const {
    return {high.block(top, left, rows, columns), low.block(top, left, rows, columns)};
  }
  /// The factor must be a power of 2, of either sign, here and in `add`.
  void set_block(std::int64_t top, std::int64_t left, const Wide& block, double factor = 1) {
    high.set_block(top, left, block.high, factor);
    low.set_block(top, left, block.low, factor);
  }
  [[nodiscard]] Wide transposed() const { return {high.transposed(), low.transposed()}; }
  void transpose_into(Wide& out) const {
    high.transpose_into(out.high);
    low.transpose_into(out.low);
  }

  void add(const Wide& other, double factor = 1);
  void add_to_diagonal(double number);
  void scale(double factor);
  /// Divides `count` entries of a row, from column `first`, by the sum of two doubles.
  void divide(std::int64_t row, std::int64_t first, std::int64_t count, double by, double by_low);
  void mirror() {
    high.mirror();
    low.mirror();
  }
  [[nodiscard]] double norm() const { return high.norm(); }
};

inline const Matrix& rounded(const Matrix& matrix) { return matrix; }
inline const Matrix& rounded(const Wide& matrix) { return matrix.high; }
void rounded(Matrix&&) = delete;
void rounded(Wide&&) = delete;

}  // namespace bellmanite::dense

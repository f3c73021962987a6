#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "dense/kernels.hpp"

namespace bellmanite::dense {

/// A matrix by rows, each padded to whole cache lines so that no kernel needs a mask. Moving
/// it may move its entries.
class Matrix {
 public:
  // Defaulted, it would let `Matrix()` fill the room within with zeros.
  Matrix() {}
  /// All zeros.
  Matrix(std::int64_t rows, std::int64_t columns);
  /// From rows * columns numbers, row by row.
  Matrix(std::int64_t rows, std::int64_t columns, const double* numbers);
  Matrix(const Matrix& other) { *this = other; }
  Matrix& operator=(const Matrix& other);
  Matrix(Matrix&& other) noexcept { *this = std::move(other); }
  Matrix& operator=(Matrix&& other) noexcept;
  ~Matrix() = default;

  static Matrix identity(std::int64_t size);

  /// Changes the shape, and leaves the entries undefined. Memory is kept if there is enough.
  void reshape(std::int64_t rows, std::int64_t columns) {
    if (rows != rows_ || columns != columns_) lay_out(rows, columns);
  }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  /// The doubles from one row to the next.
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] double* row(std::int64_t index) { return numbers_ + index * stride_; }
  [[nodiscard]] const double* row(std::int64_t index) const { return numbers_ + index * stride_; }
  double& operator()(std::int64_t i, std::int64_t j) { return row(i)[j]; }
  double operator()(std::int64_t i, std::int64_t j) const { return row(i)[j]; }

  /// Writes rows * columns numbers, row by row.
  void copy_to(double* numbers) const;
  [[nodiscard]] Matrix block(std::int64_t top, std::int64_t left, std::int64_t rows,
                             std::int64_t columns) const;
  void set_block(std::int64_t top, std::int64_t left, const Matrix& block, double factor = 1);
  [[nodiscard]] Matrix transposed() const;
  void transpose_into(Matrix& out) const;

  void add(const Matrix& other, double factor = 1);
  void add_to_diagonal(double number);
  void scale(double factor);
  /// Copies the upper triangle over the lower.
  void mirror();
  /// Frobenius's. It is not finite if an entry is not.
  [[nodiscard]] double norm() const;

 private:
  void lay_out(std::int64_t rows, std::int64_t columns);

  /// Small matrices need no allocation, which would cost as much as their arithmetic.
  static constexpr std::int64_t kWithin = kLine * kLine;
  alignas(kLine * sizeof(double)) double within_[kWithin];
  std::unique_ptr<double[]> memory_;
  double* numbers_ = within_;
  std::int64_t capacity_ = kWithin;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t stride_ = 0;
};

/// Whether symmetric elimination leaves each pivot above `margin` times its diagonal entry. Only
/// the upper triangle is read.
bool is_positive_definite(Matrix symmetric, double margin = 0);

}  // namespace bellmanite::dense

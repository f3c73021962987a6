#include "dense/matrix.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace bellmanite::dense {
namespace {

/// Calls visit(i, j) in squares, so that neither a matrix nor its transpose leaves the cache.
template <bool kBelowDiagonal, typename Visit>
void visit_by_squares(std::int64_t rows, std::int64_t columns, const Visit& visit) {
  constexpr std::int64_t kSide = 32;
  for (std::int64_t left = 0; left < columns; left += kSide) {
    for (std::int64_t i = kBelowDiagonal ? left : 0; i < rows; ++i) {
      const std::int64_t end = std::min(left + kSide, kBelowDiagonal ? i : columns);
      for (std::int64_t j = left; j < end; ++j) visit(i, j);
    }
  }
}

}  // namespace

Matrix::Matrix(std::int64_t rows, std::int64_t columns) {
  lay_out(rows, columns);
  std::fill_n(numbers_, rows * stride_, 0.0);
}

Matrix::Matrix(std::int64_t rows, std::int64_t columns, const double* numbers) {
  lay_out(rows, columns);
  for (std::int64_t i = 0; i < rows; ++i) std::copy_n(numbers + i * columns, columns, row(i));
}

Matrix& Matrix::operator=(const Matrix& other) {
  if (this == &other) return *this;
  reshape(other.rows_, other.columns_);
  std::copy_n(other.numbers_, rows_ * stride_, numbers_);
  return *this;
}

Matrix& Matrix::operator=(Matrix&& other) noexcept {
  if (this == &other) return *this;
  if (other.memory_ == nullptr) {
    std::copy_n(other.numbers_, other.rows_ * other.stride_, numbers_);
  } else {
    memory_ = std::move(other.memory_);
    numbers_ = std::exchange(other.numbers_, other.within_);
    capacity_ = std::exchange(other.capacity_, kWithin);
  }
  rows_ = std::exchange(other.rows_, 0);
  columns_ = std::exchange(other.columns_, 0);
  stride_ = std::exchange(other.stride_, 0);
  return *this;
}

Matrix Matrix::identity(std::int64_t size) {
  Matrix result(size, size);
  result.add_to_diagonal(1);
  return result;
}

void Matrix::lay_out(std::int64_t rows, std::int64_t columns) {
  const std::int64_t lines = (columns + kLine - 1) / kLine;
  // With a stride of many times a power of 2, a column would fall into a few sets of the cache.
  const std::int64_t stride = (lines > 0 && lines % 8 == 0 ? lines + 1 : lines) * kLine;
  if (rows * stride > capacity_) {
    // Aligning by hand is several times faster than an aligned allocation.
    memory_ = std::make_unique_for_overwrite<double[]>(rows * stride + kLine);
    const auto address = reinterpret_cast<std::uintptr_t>(memory_.get());
    numbers_ = memory_.get() + -address % (kLine * sizeof(double)) / sizeof(double);
    capacity_ = rows * stride;
  }
  rows_ = rows;
  columns_ = columns;
  stride_ = stride;
  // Stray subnormal numbers in the padding would slow the kernels.
  for (std::int64_t i = 0; i < rows && stride > columns; ++i) {
    std::fill_n(row(i) + (lines - 1) * kLine, kLine, 0.0);
    if (stride > lines * kLine) std::fill_n(row(i) + lines * kLine, kLine, 0.0);
  }
}

void Matrix::copy_to(double* numbers) const {
  for (std::int64_t i = 0; i < rows_; ++i) std::copy_n(row(i), columns_, numbers + i * columns_);
}

Matrix Matrix::block(std::int64_t top, std::int64_t left, std::int64_t rows,
                     std::int64_t columns) const {
  Matrix result;
  result.reshape(rows, columns);
  for (std::int64_t i = 0; i < rows; ++i) std::copy_n(row(top + i) + left, columns, result.row(i));
  return result;
}

void Matrix::set_block(std::int64_t top, std::int64_t left, const Matrix& block, double factor) {
  for (std::int64_t i = 0; i < block.rows_; ++i) {
    for (std::int64_t j = 0; j < block.columns_; ++j) row(top + i)[left + j] = factor * block(i, j);
  }
}

Matrix Matrix::transposed() const {
  Matrix result;
  transpose_into(result);
  return result;
}

void Matrix::transpose_into(Matrix& out) const {
  out.reshape(columns_, rows_);
  visit_by_squares<false>(columns_, rows_,
                          [&](std::int64_t i, std::int64_t j) { out(i, j) = row(j)[i]; });
}

void Matrix::add(const Matrix& other, double factor) {
  for (std::int64_t at = 0; at < rows_ * stride_; ++at) numbers_[at] += factor * other.numbers_[at];
}

void Matrix::add_to_diagonal(double number) {
  for (std::int64_t i = 0; i < rows_; ++i) row(i)[i] += number;
}

void Matrix::scale(double factor) {
  for (std::int64_t at = 0; at < rows_ * stride_; ++at) numbers_[at] *= factor;
}

void Matrix::mirror() {
  visit_by_squares<true>(rows_, columns_,
                         [&](std::int64_t i, std::int64_t j) { row(i)[j] = row(j)[i]; });
}

double Matrix::norm() const {
  const auto root_of_sum = [&](const auto& square) {
    std::array<double, 4> sums{};
    for (std::int64_t i = 0; i < rows_; ++i) {
      std::int64_t j = 0;
      for (; j + 4 <= columns_; j += 4) {
        for (int lane = 0; lane < 4; ++lane) sums[lane] += square(row(i)[j + lane]);
      }
      for (; j < columns_; ++j) sums[0] += square(row(i)[j]);
    }
    return std::sqrt(sums[0] + sums[1] + sums[2] + sums[3]);
  };
  const double plain = root_of_sum([](double entry) { return entry * entry; });
  if (plain > 0x1p-500 && plain < 0x1p500) return plain;
  // Squares leave the range of doubles long before the entries do.
  const double factor = plain < 1 ? 0x1p600 : 0x1p-600;
  return root_of_sum([&](double entry) { return (factor * entry) * (factor * entry); }) / factor;
}

bool is_positive_definite(Matrix symmetric, double margin) {
  const std::int64_t size = symmetric.rows();
  for (std::int64_t i = 0; i < size; ++i) {
    double* const row = symmetric.row(i);
    const double least = margin * std::abs(row[i]);
    for (std::int64_t k = 0; k < i; ++k) {
      const double* const above = symmetric.row(k);
      const double multiplier = above[i] / above[k];
      for (std::int64_t j = i; j < size && multiplier != 0; ++j) row[j] -= multiplier * above[j];
    }
    if (!(row[i] > least)) return false;
  }
  return true;
}

}  // namespace bellmanite::dense

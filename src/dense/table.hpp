#pragma once

// The kernels, written once over `Lanes`: a vector of Doubles, a multiply-add, the rounding error
// of a product, and how many vectors fit side by side in a tile. Each instruction set keeps its
// Lanes in an unnamed namespace, and nothing here calls the standard library.

#include "dense/kernels.hpp"

namespace bellmanite::dense {

template <typename Lanes>
inline constexpr int kLanes = sizeof(typename Lanes::Doubles) / sizeof(double);

inline constexpr int kTileRows = 6;

template <typename Lanes>
typename Lanes::Doubles load(const double* from) {
  typename Lanes::Doubles lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <typename Lanes>
void store(double* to, typename Lanes::Doubles lanes) {
  __builtin_memcpy(to, &lanes, sizeof lanes);
}

template <typename Lanes>
typename Lanes::Doubles spread(double number) {
  return number - typename Lanes::Doubles{};
}

/// One strip of columns of the product, in tiles whose sums stay in registers. A tile that hangs
/// over the last row repeats it.
template <typename Lanes, int kVectors>
[[gnu::noinline]] void multiply_strip(const Product& with) {
  using Doubles = typename Lanes::Doubles;
  for (std::int64_t row = 0; row < with.height; row += kTileRows) {
    const std::int64_t rows = with.height - row;
    const double* left[kTileRows];
    Doubles sums[kTileRows][kVectors];
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      left[i] = with.left + (row + (i < rows ? i : 0)) * with.left_stride;
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = Doubles{};
    }
    const double* from = with.right;
    for (std::int64_t k = 0, at = 0; k < with.depth; ++k, at += with.left_step) {
      Doubles right[kVectors];
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) right[j] = load<Lanes>(from + j * kLanes<Lanes>);
      from += with.right_stride;
#pragma GCC unroll 8
      for (int i = 0; i < kTileRows; ++i) {
        const Doubles entry = spread<Lanes>(left[i][at]);
#pragma GCC unroll 8
        for (int j = 0; j < kVectors; ++j) sums[i][j] = Lanes::fused(entry, right[j], sums[i][j]);
      }
    }
    const Doubles factor = spread<Lanes>(with.factor);
    const bool add = with.add;
    const std::int64_t stride = with.out_stride;
    double* const out = with.out + row * stride;
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      if (i >= rows) break;
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) {
        double* const to = out + i * stride + j * kLanes<Lanes>;
        store<Lanes>(to, Lanes::fused(factor, sums[i][j], add ? load<Lanes>(to) : Doubles{}));
      }
    }
  }
}

template <typename Lanes, int kVectors = Lanes::kTileVectors>
void multiply_vectors(const Product& with) {
  if constexpr (kVectors > 1) {
    if (with.width <= (kVectors - 1) * kLanes<Lanes>) {
      return multiply_vectors<Lanes, kVectors - 1>(with);
    }
  }
  multiply_strip<Lanes, kVectors>(with);
}

/// Each strip of `right` is short enough to stay in the first cache while the rows go by, and is
/// copied together if there are enough of them to pay for that.
template <typename Lanes>
void multiply(const Product& whole) {
  constexpr std::int64_t kDepth = 112;
  constexpr std::int64_t kWidth = Lanes::kTileVectors * kLanes<Lanes>;
  if (whole.width <= kWidth && whole.depth <= kDepth) return multiply_vectors<Lanes>(whole);
  alignas(kLine * sizeof(double)) double packed[kDepth * kWidth];
  for (std::int64_t k = 0; k == 0 || k < whole.depth; k += kDepth) {
    for (std::int64_t column = 0; column < whole.width; column += kWidth) {
      Product part = whole;
      part.left += k * whole.left_step;
      part.right += k * whole.right_stride + column;
      part.out += column;
      part.add = whole.add || k > 0;
      part.depth = whole.depth - k < kDepth ? whole.depth - k : kDepth;
      part.width = whole.width - column < kWidth ? whole.width - column : kWidth;
      const std::int64_t needed = column + part.width + whole.band;
      if (needed < part.height) part.height = needed;
      if (part.height > 8 * kTileRows && whole.right_stride > 4 * kWidth) {
        for (std::int64_t i = 0; i < part.depth; ++i) {
          for (std::int64_t j = 0; j < part.width; j += kLanes<Lanes>) {
            store<Lanes>(packed + i * kWidth + j,
                         load<Lanes>(part.right + i * part.right_stride + j));
          }
        }
        part.right = packed;
        part.right_stride = kWidth;
      }
      multiply_vectors<Lanes>(part);
    }
  }
}

/// Adds `term` to `sum`, and returns what the rounding lost.
template <typename Lanes>
typename Lanes::Doubles add_exactly(typename Lanes::Doubles& sum, typename Lanes::Doubles term) {
  const auto before = sum;
  sum += term;
  const auto taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

template <typename Lanes>
void multiply_wide(const Product& given, const LowParts& given_low) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kRows = 4;
  const Product with = given;
  const LowParts low = given_low;
  for (std::int64_t column = 0; column < with.width; column += kLanes<Lanes>) {
    const std::int64_t needed = column + kLanes<Lanes> + with.band;
    for (std::int64_t row = 0; row < with.height && row < needed; row += kRows) {
      const std::int64_t rows = with.height - row;
      std::int64_t starts[kRows];
      Doubles sums[kRows];
      Doubles errors[kRows];
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        const std::int64_t source = row + (i < rows ? i : 0);
        starts[i] = source * with.left_stride;
        const std::int64_t at = source * with.out_stride + column;
        sums[i] = with.add ? load<Lanes>(with.out + at) : Doubles{};
        errors[i] = with.add ? load<Lanes>(low.out + at) : Doubles{};
      }
      for (std::int64_t k = 0; k < with.depth; ++k) {
        const std::int64_t from = k * with.right_stride + column;
        const Doubles right = with.factor * load<Lanes>(with.right + from);
        const Doubles right_low = with.factor * load<Lanes>(low.right + from);
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) {
          const std::int64_t at = starts[i] + k * with.left_step;
          const Doubles left = spread<Lanes>(with.left[at]);
          const Doubles term = left * right;
          Doubles error = Lanes::fused(left, right_low, Lanes::product_error(left, right, term));
          error = Lanes::fused(spread<Lanes>(low.left[at]), right, error);
          errors[i] += add_exactly<Lanes>(sums[i], term) + error;
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        if (i >= rows) break;
        const std::int64_t at = (row + i) * with.out_stride + column;
        store<Lanes>(low.out + at, add_exactly<Lanes>(sums[i], errors[i]));
        store<Lanes>(with.out + at, sums[i]);
      }
    }
  }
}

template <typename Lanes>
bool eliminate(double* matrix, std::int64_t stride, std::int64_t size, std::int64_t first,
               std::int32_t* pivots) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kVectors = kLine / kLanes<Lanes>;
  // Read from kLine - j, these give a line with ones after column j, and one with a one at j.
  static constexpr double kAfter[2 * kLine] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1};
  static constexpr double kAt[2 * kLine] = {0, 0, 0, 0, 0, 0, 0, 0, 1};
  for (std::int64_t k = first; k < size && k < first + kLine; ++k) {
    std::int64_t best = k;
    double largest = __builtin_fabs(matrix[k * stride + k]);
    for (std::int64_t row = k + 1; row < size; ++row) {
      const double magnitude = __builtin_fabs(matrix[row * stride + k]);
      if (magnitude > largest) {
        largest = magnitude;
        best = row;
      }
    }
    if (!(largest >= __DBL_MIN__ && largest <= __DBL_MAX__)) return false;
    pivots[k] = static_cast<std::int32_t>(best);
    if (k + 1 == size) break;
    const double reciprocal = 1 / matrix[best * stride + k];
    for (std::int64_t j = 0; best != k && j < size; j += kLanes<Lanes>) {
      const Doubles held = load<Lanes>(matrix + k * stride + j);
      store<Lanes>(matrix + k * stride + j, load<Lanes>(matrix + best * stride + j));
      store<Lanes>(matrix + best * stride + j, held);
    }
    // One multiply-add updates a row's line and leaves its multiplier in column k.
    Doubles kept[kVectors];
    Doubles change[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      const std::int64_t lane = j * kLanes<Lanes>;
      const Doubles at = load<Lanes>(kAt + kLine - (k - first) + lane);
      const Doubles after = load<Lanes>(kAfter + kLine - (k - first) + lane);
      kept[j] = 1 - at;
      change[j] = at - after * load<Lanes>(matrix + k * stride + first + lane);
    }
    for (std::int64_t row = k + 1; row < size; ++row) {
      const Doubles multiplier = spread<Lanes>(matrix[row * stride + k] * reciprocal);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        double* const line = matrix + row * stride + first + j * kLanes<Lanes>;
        store<Lanes>(line, Lanes::fused(multiplier, change[j], kept[j] * load<Lanes>(line)));
      }
    }
  }
  return true;
}

template <typename Lanes>
void substitute(const Substitution& given) {
  const Substitution with = given;
  const std::int64_t direction = with.upper ? -1 : 1;
  const std::int64_t first = with.upper ? with.size - 1 : 0;
  for (std::int64_t done = 0, row = first; done < with.size; ++done, row += direction) {
    if (done == 0 && !with.upper) continue;
    const double* const entries = with.triangle + row * with.triangle_stride;
    const double reciprocal = with.upper ? 1 / entries[row] : 1;
    for (std::int64_t column = 0; column < with.width; column += kLanes<Lanes>) {
      double* const sides = with.sides + column;
      auto sum = -load<Lanes>(sides + row * with.sides_stride);
      for (std::int64_t k = first; k != row; k += direction) {
        sum = Lanes::fused(spread<Lanes>(entries[k]), load<Lanes>(sides + k * with.sides_stride),
                           sum);
      }
      store<Lanes>(sides + row * with.sides_stride, sum * -reciprocal);
    }
  }
}

template <typename Lanes>
constexpr Kernels make_kernels() {
  return {multiply<Lanes>, multiply_wide<Lanes>, eliminate<Lanes>, substitute<Lanes>};
}

}  // namespace bellmanite::dense

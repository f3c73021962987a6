#pragma once

// The kernels, written once over `Lanes`: a vector of Floats, its square root, how two interleave,
// and how many fit side by side in a tile. As in kernels/lanes.hpp, each instruction set keeps its
// Lanes in an unnamed namespace, and nothing here calls the standard library.

#include "network/kernels.hpp"

namespace bellmanite::network {

template <typename Lanes>
inline constexpr int kLanes = sizeof(typename Lanes::Floats) / sizeof(float);

template <typename Lanes>
typename Lanes::Floats load(const float* from) {
  typename Lanes::Floats lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <typename Lanes>
void store(float* to, typename Lanes::Floats lanes) {
  __builtin_memcpy(to, &lanes, sizeof lanes);
}

/// A block of the product, whose sums stay in registers. Nothing is packed: at these sizes that
/// would cost more than it saves.
template <typename Lanes, int kRows, int kVectors>
[[gnu::noinline]] void multiply_tile(const Product& given, std::int64_t row, std::int64_t column) {
  using Floats = typename Lanes::Floats;
  const Product with = given;
  const float* left[kRows];
  Floats sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    left[i] = with.left.numbers + with.left.rows[row + i];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      sums[i][j] =
          with.bias != nullptr ? load<Lanes>(with.bias + column + j * kLanes<Lanes>) : Floats{};
    }
  }
  for (std::int64_t k = 0; k < with.depth; ++k) {
    const std::int64_t at = with.left.columns[k];
    const float* from = with.right + k * with.width + column;
    Floats right[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) right[j] = load<Lanes>(from + j * kLanes<Lanes>);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const float factor = left[i][at];
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] += factor * right[j];
    }
  }
  // A comparison this way round lets NaN through, so that divergence shows.
  const Floats floor = Floats{} - (with.rectify ? 0 : __builtin_inff());
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      const std::int64_t at = (row + i) * with.width + column + j * kLanes<Lanes>;
      Floats sum = sums[i][j] < floor ? floor : sums[i][j];
      if (with.gate != nullptr) sum = load<Lanes>(with.gate + at) != 0 ? sum : Floats{};
      store<Lanes>(with.out + at, sum);
    }
  }
}

template <typename Lanes, int kRows, int kVectors>
void multiply_rows(const Product& with, std::int64_t row, std::int64_t column) {
  for (; row + kRows <= with.height; row += kRows) {
    multiply_tile<Lanes, kRows, kVectors>(with, row, column);
  }
  if constexpr (kRows > 1) {
    multiply_rows<Lanes, (kRows > 4 ? 4 : kRows / 2), kVectors>(with, row, column);
  }
}

template <typename Lanes, int kVectors>
void multiply_columns(const Product& with, std::int64_t column) {
  constexpr int kColumns = kVectors * kLanes<Lanes>;
  for (; column + kColumns <= with.width; column += kColumns) {
    multiply_rows<Lanes, (kVectors == 1 ? 8 : 6), kVectors>(with, 0, column);
  }
  if constexpr (kColumns > kLine) multiply_columns<Lanes, kVectors / 2>(with, column);
}

template <typename Lanes>
void multiply(const Product& with) {
  // One row needs more columns to have enough sums under way.
  constexpr int kColumns = 8 * kLanes<Lanes>;
  std::int64_t column = 0;
  for (; with.height == 1 && column + kColumns <= with.width; column += kColumns) {
    multiply_tile<Lanes, 1, 8>(with, 0, column);
  }
  multiply_columns<Lanes, Lanes::kTileVectors>(with, column);
}

template <typename Lanes>
void transpose(const float* from, std::int32_t height, std::int32_t width, float* to) {
  constexpr int kSide = kLanes<Lanes>;
  for (std::int64_t row = 0; row < height; row += kSide) {
    for (std::int64_t column = 0; column < width; column += kSide) {
      typename Lanes::Floats block[2][kSide];
      int side = 0;
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) block[0][i] = load<Lanes>(from + (row + i) * width + column);
      // Each perfect shuffle turns the bits of an entry's index by one.
#pragma GCC unroll 4
      for (int turned = 1; turned < kSide; turned *= 2, side ^= 1) {
#pragma GCC unroll 8
        for (int i = 0; i < kSide / 2; ++i) {
          Lanes::interleave(block[side][i], block[side][i + kSide / 2], block[side ^ 1] + 2 * i);
        }
      }
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) {
        store<Lanes>(to + (column + i) * height + row, block[side][i]);
      }
    }
  }
}

template <typename Lanes>
float squared_norm(const float* numbers, std::int64_t count) {
  typename Lanes::Floats even{};
  typename Lanes::Floats odd{};
  for (std::int64_t i = 0; i < count; i += kLanes<Lanes>) {
    const auto lanes = load<Lanes>(numbers + i);
    const auto sum = even + lanes * lanes;
    even = odd;
    odd = sum;
  }
  float total = 0;
  for (int lane = 0; lane < kLanes<Lanes>; ++lane) total += even[lane] + odd[lane];
  return total;
}

template <typename Lanes>
void adam(const AdamStep& given, std::int64_t count) {
  using Floats = typename Lanes::Floats;
  // The moments of a unit that has stopped firing would otherwise decay into slow denormals.
  constexpr float kNegligible = 1e-30F;
  const AdamStep with = given;
  for (std::int64_t i = 0; i < count; i += kLanes<Lanes>) {
    const Floats slope = with.shrink * load<Lanes>(with.gradient + i);
    Floats first = load<Lanes>(with.first + i);
    Floats second = load<Lanes>(with.second + i);
    first += with.first_rate * (slope - first);
    first = (first < 0 ? -first : first) < kNegligible ? Floats{} : first;
    second += with.second_rate * (slope * slope - second + kNegligible);
    store<Lanes>(with.first + i, first);
    store<Lanes>(with.second + i, second);
    const Floats move = with.step * (first / (Lanes::root(second) + with.epsilon));
    store<Lanes>(with.weights + i, load<Lanes>(with.weights + i) - move);
  }
}

template <typename Lanes>
void approach(float* to, const float* from, float share, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes<Lanes>) {
    store<Lanes>(to + i, (1 - share) * load<Lanes>(to + i) + share * load<Lanes>(from + i));
  }
}

template <typename Lanes>
consteval Kernels make_kernels() {
  return {&multiply<Lanes>, &transpose<Lanes>, &squared_norm<Lanes>, &adam<Lanes>,
          &approach<Lanes>};
}

}  // namespace bellmanite::network

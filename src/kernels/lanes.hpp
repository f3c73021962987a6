#pragma once

// What the kernels share, on top of a `Lanes` type: its vectors of Doubles and Indices, loads and
// gathers of the first few lanes, and sums and maxima across them.
//
// Every function in the kernels is a template on `Lanes`, and each instruction set keeps its own in
// an unnamed namespace. That gives all of them internal linkage, so the linker cannot swap one for
// a copy that the processor lacks. For the same reason they call nothing from the standard library.

#include "kernels/kernels.hpp"

namespace bellmanite::kernels {

inline constexpr double kHuge = __builtin_inf();

template <typename Lanes, typename T>
T lesser(T left, T right) {
  return left < right ? left : right;
}

template <typename Lanes, typename T>
T greater(T left, T right) {
  return left > right ? left : right;
}

template <typename Lanes, typename Vector = typename Lanes::Doubles>
Vector load(const void* from) {
  Vector lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <typename Lanes>
typename Lanes::Doubles broadcast(double value) {
  return value - typename Lanes::Doubles{};
}

template <typename Lanes>
double least(typename Lanes::Doubles lanes) {
  return -Lanes::max(-lanes);
}

/// 0, 1, 2, ...
template <typename Lanes>
typename Lanes::Doubles lane_numbers() {
  typename Lanes::Doubles numbers{};
  for (int lane = 0; lane < Lanes::kWidth; ++lane) numbers[lane] = lane;
  return numbers;
}

/// Asks for the entries some way past `entry`. The processor's own prefetching falls behind when it
/// has two streams and scattered values to fetch at once.
template <typename Lanes>
[[gnu::always_inline]] inline void fetch_ahead(const Rows& rows, std::int64_t entry) {
  constexpr std::int64_t kAhead = 256;
  const auto fetch = [](const void* array, std::int64_t bytes) {
    // In integers, since the address may be past the end of the array.
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(array) + bytes;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 3);
  };
  fetch(rows.probability, 8 * (entry + kAhead));
  fetch(rows.probability, 8 * (entry + kAhead + 8));
  fetch(rows.next, 4 * (entry + kAhead));
}

/// The sum of terms(i, lanes) over i = 0, kWidth, ... below `length`. Four accumulators and blocks
/// of kSummationBlock keep down the number of roundings that any one term goes through.
template <typename Lanes, typename Terms>
[[gnu::always_inline]] inline double add_up(std::int64_t length, const Terms& terms) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kWidth = Lanes::kWidth;
  Doubles total{};
  std::int64_t i = 0;
  while (i + 4 * kWidth <= length) {
    const std::int64_t end = lesser<Lanes>(length, i + kSummationBlock);
    Doubles a{};
    Doubles b{};
    Doubles c{};
    Doubles d{};
    for (; i + 4 * kWidth <= end; i += 4 * kWidth) {
      a += terms(i, kWidth);
      b += terms(i + kWidth, kWidth);
      c += terms(i + 2 * kWidth, kWidth);
      d += terms(i + 3 * kWidth, kWidth);
    }
    total += (a + b) + (c + d);
  }
  for (; i + kWidth <= length; i += kWidth) total += terms(i, kWidth);
  if (i < length) total += terms(i, static_cast<int>(length - i));
  return Lanes::sum(total);
}

}  // namespace bellmanite::kernels

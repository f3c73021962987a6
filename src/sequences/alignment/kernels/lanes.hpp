#pragma once

#include <cstdint>

#include "sequences/semiring.hpp"

namespace bellmanite::sequences::alignment {

/// Vectors of `Score`. A `Set` gives the vector of `Bytes`, in blocks of 16, and
/// - `look_up(table, codes)`, in a table of 32 bytes;
/// - `shift_bytes<n>(bytes, fill)`, upward within each block, with the last n of `fill`'s;
/// - `shift_blocks<n>(bytes, fill)` likewise, if there are several. This takes longer.
template <class Set, class Score>
struct Lanes {
  using Bytes = typename Set::Bytes;
  // NOLINTNEXTLINE(modernize-use-using): GCC drops this attribute from a dependent alias.
  typedef Score Vector __attribute__((vector_size(sizeof(Bytes))));
  static constexpr int kCount = sizeof(Bytes) / sizeof(Score);

  static Vector all(std::int64_t value) { return Vector{} + static_cast<Score>(value); }
  static Vector max(Vector left, Vector right) { return MaxPlus::plus(left, right); }

  /// Each lane has its code in its last byte.
  static Vector look_up(const std::int8_t* table, Vector codes) {
    const auto found =
        reinterpret_cast<Vector>(Set::look_up(table, reinterpret_cast<Bytes>(codes)));
    return found >> (8 * (sizeof(Score) - 1));
  }

  /// Up by one lane. All lanes of `fill` are equal, here and below.
  static Vector shift(Vector lanes, Vector fill) {
    return in_blocks<1>(lanes, by_blocks<1>(lanes, fill));
  }

  /// In each lane, the largest of `fill` and the lanes before it. Every column waits for this, so
  /// it takes many shifts side by side.
  static Vector max_before(Vector lanes, Vector fill) {
    Vector before = max(max(in_blocks<1>(lanes, fill), in_blocks<2>(lanes, fill)),
                        max(in_blocks<3>(lanes, fill), in_blocks<4>(lanes, fill)));
    if constexpr (kInBlock > 4) before = max(before, in_blocks<4>(before, fill));
    if constexpr (kBlocks == 1) return before;

    Vector block = max(max(lanes, in_blocks<1>(lanes, lanes)),
                       max(in_blocks<2>(lanes, lanes), in_blocks<3>(lanes, lanes)));
    if constexpr (kInBlock > 4) block = max(block, in_blocks<4>(block, block));
    before = max(before, by_blocks<1>(block, fill));
    if constexpr (kBlocks == 2) return before;
    return max(before, max(by_blocks<2>(block, fill), by_blocks<3>(block, fill)));
  }

 private:
  static constexpr int kBlocks = sizeof(Bytes) / 16;
  static constexpr int kInBlock = kCount / kBlocks;

  template <int kShift>
  static Vector in_blocks(Vector lanes, Vector fill) {
    return reinterpret_cast<Vector>(Set::template shift_bytes<kShift * sizeof(Score)>(
        reinterpret_cast<Bytes>(lanes), reinterpret_cast<Bytes>(fill)));
  }

  template <int kShift>
  static Vector by_blocks(Vector lanes, Vector fill) {
    if constexpr (kShift >= kBlocks) {
      return fill;
    } else {
      return reinterpret_cast<Vector>(Set::template shift_blocks<kShift>(
          reinterpret_cast<Bytes>(lanes), reinterpret_cast<Bytes>(fill)));
    }
  }
};

}  // namespace bellmanite::sequences::alignment

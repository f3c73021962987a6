#pragma once

// Checking a model's rows at the speed of memory.

#include "kernels/lanes.hpp"

namespace bellmanite::kernels {

template <typename Lanes>
RowScan scan_rows(const Rows& given, std::int64_t first, std::int64_t count) {
  using Doubles = typename Lanes::Doubles;
  const Rows rows = given;
  const std::int64_t* starts = rows.starts + first;
  const std::int32_t* next = rows.next;
  RowScan scan{false, 1, 0, 0};
  Doubles smallest = broadcast<Lanes>(1);
  double poison = 0;
  std::uint32_t highest = 0;
  // Next states may fall only where a row begins, so counting the falls checks every row's order.
  std::int64_t falls = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    const std::int64_t start = starts[row];
    const std::int64_t length = starts[row + 1] - start;
    if (length <= 0) return scan;
    const double sum = add_up<Lanes>(length, [&](std::int64_t i, int lanes) {
      fetch_ahead<Lanes>(rows, start + i);
      const Doubles terms = Lanes::load_first(rows.probability + start + i, lanes);
      smallest = lesser<Lanes>(lane_numbers<Lanes>() < lanes ? terms : smallest, smallest);
      return terms;
    });
    poison += sum * 0;
    scan.largest_deviation = greater<Lanes>(__builtin_fabs(sum - 1), scan.largest_deviation);
    scan.longest_row = greater<Lanes>(length, scan.longest_row);
    highest = greater<Lanes>(highest, static_cast<std::uint32_t>(next[start]));
    highest = greater<Lanes>(highest, static_cast<std::uint32_t>(next[start + length - 1]));
    falls -= static_cast<std::int64_t>(row > 0 && next[start] <= next[start - 1]);
  }
  std::uint32_t all_falls = 0;
  for (std::int64_t i = starts[0] + 1; i < starts[count]; ++i) {
    all_falls += static_cast<std::uint32_t>(next[i] <= next[i - 1]);
  }
  scan.smallest_probability = least<Lanes>(smallest);
  scan.largest_deviation += poison;
  scan.well_formed = falls + all_falls == 0 && scan.smallest_probability > 0 &&
                     highest < static_cast<std::uint32_t>(rows.num_states);
  return scan;
}

template <typename Lanes>
std::int64_t match_shape(const Rows& rows, std::int64_t first, std::int64_t count, const Row& shape,
                         std::int32_t* __restrict bases) {
  const std::int64_t* starts = rows.starts + first;
  const std::int32_t length = shape.length;
  for (std::int64_t row = 0; row < count; ++row) {
    if (starts[row + 1] - starts[row] != length) return row;
    const std::int32_t* next = rows.next + starts[row];
    const double* probability = rows.probability + starts[row];
    const std::int32_t base = next[0];
    for (std::int32_t i = 0; i < length; i += Lanes::kWidth) {
      fetch_ahead<Lanes>(rows, starts[row] + i);
      const int lanes = lesser<Lanes>(length - i, Lanes::kWidth);
      if (!Lanes::equal_first(Lanes::load_first(probability + i, lanes),
                              Lanes::load_first(shape.probability + i, lanes),
                              Lanes::load_first(next + i, lanes) - static_cast<std::uint32_t>(base),
                              Lanes::load_first(shape.next + i, lanes), lanes)) {
        return row;
      }
    }
    bases[row] = base;
  }
  return count;
}

template <typename Lanes>
std::uint64_t fingerprint(const void* data, std::size_t bytes) {
  using Words = typename Lanes::Words;
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  constexpr int kVectors = 4;
  constexpr std::size_t kStride = kVectors * sizeof(Words);
  Words state[kVectors] = {};
  // One to one in the state and in the input, so that no single change can go unseen.
  const auto mixed = [](auto word) { return (word ^ (word >> 29)) * kOdd; };
  const auto absorb = [&](const char* from) {
    for (int k = 0; k < kVectors; ++k) {
      state[k] = mixed(state[k]) + load<Lanes, Words>(from + k * sizeof(Words));
    }
  };
  const auto* from = static_cast<const char*>(data);
  for (; bytes >= kStride; from += kStride, bytes -= kStride) absorb(from);
  if (bytes > 0) {
    char padded[kStride] = {};
    __builtin_memcpy(padded, from, bytes);
    absorb(padded);
  }
  const Words folded = mixed(mixed(mixed(mixed(state[0]) + state[1]) + state[2]) + state[3]);
  std::uint64_t hash = 0;
  for (int lane = 0; lane < Lanes::kWidth; ++lane) hash = mixed(hash) + folded[lane];
  return hash;
}

}  // namespace bellmanite::kernels

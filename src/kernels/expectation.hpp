#pragma once

// The first half of a backup: sum_s' P(s' | s, a) V(s').

#include "kernels/lanes.hpp"

namespace bellmanite::kernels {

template <typename Lanes, bool kShaped>
Row row_at(const Rows& rows, std::int64_t index) {
  const std::int64_t stored = kShaped ? rows.shape[index] : index;
  const std::int64_t start = rows.starts[stored];
  return {rows.next + start, rows.probability + start,
          static_cast<std::int32_t>(rows.starts[stored + 1] - start),
          kShaped ? rows.base[index] : 0};
}

/// `last` caps every index. Rows without shapes may be the caller's memory, and a write to that in
/// the middle of a solve must not become a wild read.
template <typename Lanes, bool kCapped>
[[gnu::noinline]] double long_expectation(const Row row, const double* v, std::uint32_t last) {
  using Indices = typename Lanes::Indices;
  const auto low = static_cast<std::uint32_t>(row.next[0]);
  const auto high = static_cast<std::uint32_t>(row.next[row.length - 1]);
  if (low <= high && high <= last && high - low == static_cast<std::uint32_t>(row.length - 1)) {
    return add_up<Lanes>(row.length, [&](std::int64_t i, int lanes) {
      return Lanes::load_first(row.probability + i, lanes) * Lanes::load_first(v + low + i, lanes);
    });
  }
  return add_up<Lanes>(row.length, [&](std::int64_t i, int lanes) {
    Indices at = Lanes::load_first(row.next + i, lanes);
    if constexpr (kCapped) at = lesser<Lanes>(at, Indices{} + last);
    return Lanes::load_first(row.probability + i, lanes) * Lanes::gather_first(v, at, lanes);
  });
}

template <typename Lanes, bool kCapped>
[[gnu::always_inline]] inline double expectation(const Row row, const double* v,
                                                 std::uint32_t last) {
  v += row.base;
  if (row.length >= Lanes::kShortestGatheredRow) {
    return long_expectation<Lanes, kCapped>(row, v, last);
  }
  const auto term = [&](std::int32_t i) {
    const auto at = static_cast<std::uint32_t>(row.next[i]);
    return row.probability[i] * v[kCapped ? lesser<Lanes>(at, last) : at];
  };
  double even = 0;
  double odd = 0;
  std::int32_t i = 0;
  for (; i + 1 < row.length; i += 2) {
    even += term(i);
    odd += term(i + 1);
  }
  if (i < row.length) even += term(i);
  return even + odd;
}

template <typename Lanes, bool kShaped, typename Which>
void expect_rows(const Rows rows, const double* v, std::int64_t count, double* __restrict out,
                 const Which& which) {
  const auto last = static_cast<std::uint32_t>(rows.num_states - 1);
  for (std::int64_t i = 0; i < count; ++i) {
    out[i] = expectation<Lanes, !kShaped>(row_at<Lanes, kShaped>(rows, which(i)), v, last);
  }
}

template <typename Lanes>
void expect_range(const Rows& rows, const double* v, std::int64_t first, std::int64_t count,
                  double* out) {
  const auto which = [first](std::int64_t i) { return first + i; };
  if (rows.shape != nullptr) return expect_rows<Lanes, true>(rows, v, count, out, which);
  expect_rows<Lanes, false>(rows, v, count, out, which);
}

template <typename Lanes>
void expect_list(const Rows& rows, const double* v, const std::int64_t* which, std::int64_t count,
                 double* out) {
  if (rows.shape != nullptr) {
    return expect_rows<Lanes, true>(rows, v, count, out, [=](std::int64_t i) { return which[i]; });
  }
  // The processor cannot guess where scattered rows are, so they are fetched ahead.
  constexpr std::int64_t kAhead = 12;
  expect_rows<Lanes, false>(rows, v, count, out, [=](std::int64_t i) {
    if (i + 2 * kAhead < count) {
      __builtin_prefetch(rows.starts + which[i + 2 * kAhead]);
      const std::int64_t* start = rows.starts + which[i + kAhead];
      __builtin_prefetch(rows.next + start[0]);
      __builtin_prefetch(rows.next + start[1] - 1);
      __builtin_prefetch(rows.probability + start[0]);
      __builtin_prefetch(rows.probability + (start[0] + start[1]) / 2);
      __builtin_prefetch(rows.probability + start[1] - 1);
    }
    return which[i];
  });
}

template <typename Lanes>
void expect_shifts(const Row& row, const double* v, std::int64_t count, double* out) {
  using Doubles = typename Lanes::Doubles;
  constexpr int kVectors = 4;
  constexpr std::int64_t kStep = std::int64_t{kVectors} * Lanes::kWidth;
  v += row.base;
  std::int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    Doubles sums[kVectors] = {};
    for (std::int32_t entry = 0; entry < row.length; ++entry) {
      const double* from = v + row.next[entry] + i;
      for (int k = 0; k < kVectors; ++k) {
        sums[k] += row.probability[entry] * load<Lanes>(from + k * Lanes::kWidth);
      }
    }
    __builtin_memcpy(out + i, sums, sizeof sums);
  }
  for (; i < count; ++i) {
    out[i] = expectation<Lanes, false>({row.next, row.probability, row.length, 0}, v + i, ~0U);
  }
}

}  // namespace bellmanite::kernels

#pragma once

// The first half of a backup: sum_s' P(s' | s, a) V(s').

#include "kernels/lanes.hpp"

namespace bellmanite::kernels {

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

/// Calls loop(expect), where expect(index, v) is the expectation under a row as these rows store
/// it.
template <typename Lanes, typename Loop>
void with_rows(const Rows rows, const Loop& loop) {
  const auto last = static_cast<std::uint32_t>(rows.num_states - 1);
  const auto stored = [=](std::int64_t index, std::int32_t base) {
    const std::int64_t start = rows.starts[index];
    return Row{rows.next + start, rows.probability + start,
               static_cast<std::int32_t>(rows.ends[index] - start), base};
  };
  if (rows.short_shapes != nullptr) {
    loop([=](std::int64_t index, const double* v) {
      const ShortShape& shape = rows.short_shapes[rows.shape[index]];
      const double* from = v + rows.base[index];
      const auto term = [&](int i) { return shape.probability[i] * from[shape.offset[i]]; };
      return (shape.probability[0] * from[0] + term(2)) + (term(1) + term(3));
    });
  } else if (rows.shape != nullptr) {
    loop([=](std::int64_t index, const double* v) {
      return expectation<Lanes, false>(stored(rows.shape[index], rows.base[index]), v, last);
    });
  } else {
    loop([=](std::int64_t index, const double* v) {
      return expectation<Lanes, true>(stored(index, 0), v, last);
    });
  }
}

template <typename Lanes>
void expect_range(const Rows& rows, const double* v, std::int64_t first, std::int64_t count,
                  double* out) {
  with_rows<Lanes>(rows, [=](const auto expect) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (rows.shape == nullptr) fetch_ahead<Lanes>(rows, rows.starts[first + i]);
      out[i] = expect(first + i, v);
    }
  });
}

template <typename Lanes>
void expect_list(const Rows& rows, const double* v, const std::int64_t* which, std::int64_t count,
                 double* out) {
  // The processor cannot guess where scattered rows are, so they are fetched ahead.
  constexpr std::int64_t kAhead = 12;
  const std::int64_t fetched = rows.shape == nullptr ? count - 2 * kAhead : 0;
  with_rows<Lanes>(rows, [=](const auto expect) {
    std::int64_t i = 0;
    for (; i < fetched; ++i) {
      __builtin_prefetch(rows.starts + which[i + 2 * kAhead]);
      const std::int64_t* start = rows.starts + which[i + kAhead];
      __builtin_prefetch(rows.next + start[0]);
      __builtin_prefetch(rows.next + start[1] - 1);
      __builtin_prefetch(rows.probability + start[0]);
      __builtin_prefetch(rows.probability + (start[0] + start[1]) / 2);
      __builtin_prefetch(rows.probability + start[1] - 1);
      out[i] = expect(which[i], v);
    }
    for (; i < count; ++i) out[i] = expect(which[i], v);
  });
}

template <typename Lanes>
void relax(const Rows& rows, const Relaxing& relaxing, std::int64_t first, std::int64_t count,
           int direction) {
  with_rows<Lanes>(rows, [=, with = relaxing](const auto expect) {
    for (std::int64_t i = 0, position = first; i < count; ++i, position += direction) {
      const std::int64_t state = with.order == nullptr ? position : with.order[position];
      const double gain = with.gain[state];
      const double own = with.x[state] + gain * (with.rhs[state] - with.x[state]);
      with.x[state] = own + gain * with.discount * expect(state, with.x);
    }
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

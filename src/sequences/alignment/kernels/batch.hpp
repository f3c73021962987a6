#pragma once

// One query against a target in each lane (Rognes, 2011). Lanes do not depend on each other, and a
// few columns at a time stay in registers. Padding scores so that it repeats the left border.

#include <cstdint>

#include "sequences/alignment/kernels/kernels.hpp"
#include "sequences/alignment/kernels/lanes.hpp"

namespace bellmanite::sequences::alignment {

template <class Set, class Score, bool kLocal>
void score_batch(const Weights& weights, const Batch& batch) {
  using L = Lanes<Set, Score>;
  using Vector = typename L::Vector;
  const int rows = batch.rows;
  const std::uint8_t* const query = batch.query;
  const auto* const targets = static_cast<const Vector*>(batch.targets);
  auto* const cells = static_cast<Vector*>(batch.scratch);
  Vector* const gaps = cells + rows;

  const Vector zero = L::all(batch.zero);
  const Vector extend = L::all(weights.extend);
  const Vector opening = L::all(kLocal ? weights.open : weights.open - weights.extend);
  const auto extended = [&](Vector gap) { return kLocal ? gap - extend : gap; };

  Vector left = zero;
  for (int row = 0; row < rows; ++row) {
    if constexpr (!kLocal) left = weights.free_query_start ? left + extend : -opening;
    cells[row] = left;
    gaps[row] = left - opening;
  }

  Vector top = zero;
  Vector best = left;
  Vector profile[kCodes][kColumnUnit];
  for (int column = 0; column < batch.columns; column += kColumnUnit) {
    Vector diagonal[kColumnUnit];
    Vector vertical[kColumnUnit];
    Vector tilt[kColumnUnit];
#pragma GCC unroll 4
    for (int step = 0; step < kColumnUnit; ++step) {
      diagonal[step] = top;
      if constexpr (!kLocal) {
        const Vector is_letter = targets[column + step] >> 8 != kPadding;
        tilt[step] = extend & is_letter;
        top = weights.free_target_start ? top + tilt[step] : -opening & is_letter;
      }
      vertical[step] = top - opening;
    }
    for (std::uint32_t rest = batch.letters; rest != 0; rest &= rest - 1) {
      const int letter = __builtin_ctz(rest);
      for (int step = 0; step < kColumnUnit; ++step) {
        profile[letter][step] = L::look_up(weights.batch[letter], targets[column + step]);
      }
    }

    for (int row = 0; row < rows; ++row) {
      const Vector* const scores = profile[query[row]];
      Vector before = cells[row];
      Vector horizontal = gaps[row];
#pragma GCC unroll 4
      for (int step = 0; step < kColumnUnit; ++step) {
        Vector cell = diagonal[step] + scores[step];
        if constexpr (kLocal) {
          cell = L::max(cell, zero);
          best = L::max(best, cell);
        }
        cell = L::max(cell, horizontal);
        diagonal[step] = before;
        before = L::max(cell, vertical[step]);
        const Vector opened = cell - opening;
        horizontal = L::max(extended(horizontal), opened);
        vertical[step] = L::max(extended(vertical[step]), opened);
      }
      cells[row] = before;
      gaps[row] = horizontal;
    }

    if constexpr (!kLocal) {
#pragma GCC unroll 4
      for (int step = 0; step < kColumnUnit; ++step) {
        const Vector bottom = step + 1 < kColumnUnit ? diagonal[step + 1] : cells[rows - 1];
        best = weights.free_target_end ? L::max(best + tilt[step], bottom) : bottom;
      }
    }
  }

  if (!kLocal && weights.free_query_end) {
    for (int row = 0; row < rows; ++row) top = L::max(top + extend, cells[row]);
    best = L::max(best, top);
  }
  for (int lane = 0; lane < L::kCount; ++lane) batch.scores[lane] = best[lane] - batch.zero;
}

}  // namespace bellmanite::sequences::alignment

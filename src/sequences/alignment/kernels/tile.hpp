#pragma once

// One pair, in Farrar's striped layout. The vertical gaps that pass from lane to lane are found by
// one prefix scan, and applied as the next column reads this one. So a column takes one pass,
// whatever the letters are.
//
// No horizontal gap opens straight after a vertical one, since the other order scores the same.

#include <cstdint>

#include "sequences/alignment/kernels/kernels.hpp"
#include "sequences/alignment/kernels/lanes.hpp"

namespace bellmanite::sequences::alignment {

/// Lays out the left border, and the scores of the query against each letter of the target.
template <class Set, class Score>
void stripe(const Weights& weights, const Tile& tile, int segments, Score* cells, Score* gaps,
            Score* codes, const Score** profiles) {
  using L = Lanes<Set, Score>;
  using Vector = typename L::Vector;
  constexpr int kCodeShift = sizeof(Score) == 2 ? 8 : 0;
  const int size = segments * L::kCount;
  const Edge* const left = tile.left;
  const std::int64_t corner = tile.corner;
  const int rows = tile.rows;
  for (int segment = 0; segment < segments; ++segment) {
    std::int64_t at = std::int64_t{segment} * L::kCount;
    *reinterpret_cast<Vector*>(cells + at) = L::all(left[rows - 1].best - corner);
    *reinterpret_cast<Vector*>(gaps + at) = L::all(left[rows - 1].gap - corner);
    *reinterpret_cast<Vector*>(codes + at) = L::all(kPadding << kCodeShift);
    for (std::int64_t row = segment; row < rows; row += segments, ++at) {
      cells[at] = static_cast<Score>(left[row].best - corner);
      gaps[at] = static_cast<Score>(left[row].gap - corner);
      codes[at] = static_cast<Score>(tile.query[row] << kCodeShift);
    }
  }

  Score* profile = codes + size;
  for (std::uint32_t rest = tile.letters; rest != 0; rest &= rest - 1, profile += size) {
    const int letter = __builtin_ctz(rest);
    profiles[letter] = profile;
    if constexpr (sizeof(Score) == 2) {
      for (int at = 0; at < size; at += L::kCount) {
        *reinterpret_cast<Vector*>(profile + at) =
            L::look_up(weights.narrow[letter], *reinterpret_cast<const Vector*>(codes + at));
      }
    } else {
      for (int at = 0; at < size; ++at) profile[at] = weights.wide[letter][codes[at]];
    }
  }
}

template <class Set, class Score, bool kLocal>
std::int64_t fill_tile(const Weights& weights, const Tile& tile) {
  using L = Lanes<Set, Score>;
  using Vector = typename L::Vector;
  const int segments = (tile.rows + L::kCount - 1) / L::kCount;
  const int stride = tile.history == nullptr ? 0 : segments + 2;
  const std::int64_t corner = tile.corner;

  auto* const scratch = static_cast<Vector*>(tile.scratch);
  Vector* cells = tile.history == nullptr ? scratch : static_cast<Vector*>(tile.history);
  Vector* const gaps = scratch + segments + 2;
  const Score* profiles[kCodes];
  stripe<Set>(weights, tile, segments, reinterpret_cast<Score*>(cells),
              reinterpret_cast<Score*>(gaps), reinterpret_cast<Score*>(gaps + segments), profiles);

  const Vector lowest = L::all(-(std::int64_t{1} << (8 * sizeof(Score) - 1)));
  const Vector opening = L::all(weights.open - weights.extend);
  const Vector extend = L::all(weights.extend);

  // A local score of 0 lies `depth` below the corner. If no cell can sink so far, any depth that
  // none reaches will do.
  const std::int64_t corner_score = corner - tile.tilt;
  const std::int64_t out_of_reach =
      std::int64_t{weights.extend} * (tile.rows + tile.columns) + 2 * weights.open;
  const std::int64_t depth = corner_score < out_of_reach ? corner_score : out_of_reach;
  Vector first_zero{};
  if constexpr (kLocal) {
    for (int lane = 0; lane < L::kCount; ++lane) {
      first_zero[lane] = static_cast<Score>(weights.extend * (lane * segments + 2) - depth);
    }
  }

  const int last_row = (tile.rows - 1) % segments * L::kCount + (tile.rows - 1) / segments;
  const int last_lane = last_row % L::kCount;
  Vector best{};
  Vector carry = cells[segments] = lowest;
  Vector last_segment = cells[segments - 1];
  std::int64_t above_left = 0;
  for (int column = 0; column < tile.columns; ++column) {
    const auto* const profile = reinterpret_cast<const Vector*>(profiles[tile.target[column]]);
    const Edge above = tile.top[column];
    const Vector* const before = cells;
    cells += stride;

    Vector diagonal = L::max(L::shift(last_segment, L::all(above_left)), carry);
    Vector vertical = lowest;
    Vector zero = first_zero;
    for (int segment = 0; segment < segments; ++segment) {
      const Vector horizontal = gaps[segment];
      Vector cell = L::max(diagonal + profile[segment], horizontal);
      if constexpr (kLocal) {
        cell = L::max(cell, zero);
        best = L::max(best, cell - zero);
        zero += extend;
      }
      diagonal = L::max(before[segment], carry);
      cells[segment] = last_segment = L::max(cell, vertical);
      const Vector opened = cell - opening;
      gaps[segment] = L::max(horizontal, opened);
      vertical = L::max(vertical, opened);
    }
    carry = cells[segments] = L::max_before(vertical, L::all(above.gap - corner));
    if constexpr (kLocal) {
      cells[segments + 1] = best;
      first_zero += extend;
    }

    const Score own = reinterpret_cast<const Score*>(cells)[last_row];
    const Score carried = reinterpret_cast<const Score*>(cells + segments)[last_lane];
    tile.top[column] = {corner + (own > carried ? own : carried),
                        corner + L::max(carry, vertical)[L::kCount - 1]};
    above_left = above.best - corner;
  }

  for (int segment = 0; tile.needs_right && segment < segments; ++segment) {
    const Vector last = L::max(cells[segment], carry);
    for (int row = segment, lane = 0; row < tile.rows; row += segments, ++lane) {
      tile.left[row] = {corner + last[lane], corner + gaps[segment][lane]};
    }
  }
  if constexpr (!kLocal) return 0;
  return L::max(best, L::max_before(best, Vector{}))[L::kCount - 1] + corner_score - depth;
}

}  // namespace bellmanite::sequences::alignment

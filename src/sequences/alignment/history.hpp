#pragma once

#include <algorithm>
#include <cstdint>

#include "sequences/alignment/pair.hpp"

namespace bellmanite::sequences::alignment {

/// Reads what a tile has kept. Rows and columns count from its corner.
class History {
 public:
  static constexpr std::int64_t kMostBytes = 5 << 19;

  static bool can_hold(const Scoring& scoring, const Block& block) {
    return std::max(block.rows, block.columns) <= scoring.tile_side &&
           block.rows * block.columns * scoring.score_bytes <= kMostBytes;
  }

  History(const Scoring& scoring, const Block& tile, const Edge* top, Scratch& scratch)
      : is_narrow_(scoring.score_bytes == 2),
        lanes_(scoring.kernels.vector_bytes / scoring.score_bytes),
        segments_(pieces_of(tile.rows, lanes_)),
        stride_((segments_ + 2) * lanes_),
        corner_(tile.corner),
        top_(top),
        memory_(scratch.room_for((tile.columns + 1) * stride_ * scoring.score_bytes)) {}

  [[nodiscard]] void* memory() const { return memory_; }

  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t column) const {
    if (row == 0) return column == 0 ? corner_ : top_[column - 1].best;
    const auto segments = static_cast<std::uint32_t>(segments_);
    const auto index = static_cast<std::uint32_t>(row - 1);
    const std::int64_t lane = column * stride_ + index / segments;
    return corner_ +
           std::max(entry(lane + index % segments * lanes_), entry(lane + segments_ * lanes_));
  }

  /// The first column with the best local score.
  [[nodiscard]] std::int64_t best_column(std::int64_t columns) const {
    const std::int32_t best = best_until(columns);
    std::int64_t low = 1;
    while (low < columns) {
      const std::int64_t middle = (low + columns) / 2;
      if (best_until(middle) == best) {
        columns = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

 private:
  [[nodiscard]] std::int32_t entry(std::int64_t index) const {
    return is_narrow_ ? reinterpret_cast<const std::int16_t*>(memory_)[index]
                      : reinterpret_cast<const std::int32_t*>(memory_)[index];
  }
  [[nodiscard]] std::int32_t best_until(std::int64_t column) const {
    std::int32_t best = 0;
    const std::int64_t first = (column + 1) * stride_ - lanes_;
    for (std::int64_t lane = 0; lane < lanes_; ++lane) best = std::max(best, entry(first + lane));
    return best;
  }

  bool is_narrow_;
  std::int64_t lanes_;
  std::int64_t segments_;
  std::int64_t stride_;
  std::int64_t corner_;
  const Edge* top_;
  std::uint8_t* memory_;
};

}  // namespace bellmanite::sequences::alignment

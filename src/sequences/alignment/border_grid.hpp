#pragma once

#include <algorithm>
#include <cstdint>

#include "base/buffer.hpp"
#include "sequences/alignment/history.hpp"
#include "sequences/alignment/pair.hpp"

namespace bellmanite::sequences::alignment {

/// A block with the borders that it starts from. `left` is as `Pair::copy_left` takes it.
struct Part {
  Block block;
  const Edge* top;
  const Edge* left;
};

/// Cuts a block that no history can hold into parts, and has room for the borders between them.
/// Strips run across, and stacks down. The cuts do not depend on the instruction set.
class BorderGrid {
 public:
  BorderGrid(const Scoring& scoring, const Part& whole) : scoring_(scoring), whole_(whole) {
    // With more parts, less is filled again and more is kept.
    constexpr std::int64_t kPartsOfShortSide = 8;
    constexpr std::int64_t kNarrowest = 512;
    const Block& block = whole.block;
    const std::int64_t shorter = std::min(block.rows, block.columns);
    const std::int64_t side = std::max(std::min(kNarrowest, scoring.tile_side),
                                       pieces_of(shorter, kPartsOfShortSide * kRowUnit) * kRowUnit);
    const std::int64_t tallest_tile =
        std::min(scoring.tile_side, History::kMostBytes / kNarrowest / scoring.score_bytes);
    height_ = even_piece(block.rows, std::max(side, tallest_tile));
    width_ = even_piece(block.columns, side);
    down_ = pieces_of(block.rows, height_);
    across_ = pieces_of(block.columns, width_);

    const std::int64_t kept = down_ * block.columns + (across_ - 1) * block.rows + height_;
    detail::require_memory(static_cast<double>(kept) * sizeof(Edge), "the alignment");
    edges_.make_room(kept);
  }

  [[nodiscard]] std::int64_t down() const { return down_; }
  [[nodiscard]] std::int64_t across() const { return across_; }

  Edge* bottom(std::int64_t strip, std::int64_t stack) {
    return &edges_[strip * whole_.block.columns + stack * width_];
  }
  /// Nothing starts from those of the last stack, so they share their room.
  Edge* right(std::int64_t strip, std::int64_t stack) {
    const std::int64_t row = stack + 1 < across_ ? strip * height_ : 0;
    return &edges_[down_ * whole_.block.columns + stack * whole_.block.rows + row];
  }

  /// Once those above it and to its left are filled.
  Part part(std::int64_t strip, std::int64_t stack) {
    const Block& all = whole_.block;
    const std::int64_t row = strip * height_;
    const std::int64_t column = stack * width_;
    Part part{{all.row + row, all.column + column, std::min(height_, all.rows - row),
               std::min(width_, all.columns - column), all.corner},
              strip == 0 ? whole_.top + column : bottom(strip - 1, stack),
              nullptr};
    if (stack > 0) {
      part.left = right(strip, stack - 1);
      part.block.corner = part.top[-1].best;
    } else if (whole_.left != nullptr) {
      part.left = whole_.left + row;
      if (strip > 0) part.block.corner = part.left[-1].best;
    } else {
      part.block.corner = scoring_.border(part.block.row, scoring_.weights.free_query_start);
    }
    return part;
  }

  /// The part with this cell, cut off there.
  Part part_up_to(std::int64_t row, std::int64_t column) {
    Part found =
        part((row - whole_.block.row - 1) / height_, (column - whole_.block.column - 1) / width_);
    found.block.rows = row - found.block.row;
    found.block.columns = column - found.block.column;
    return found;
  }

 private:
  const Scoring& scoring_;
  Part whole_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t down_;
  std::int64_t across_;
  detail::Buffer<Edge> edges_;
};

}  // namespace bellmanite::sequences::alignment

#pragma once

// The inner loops of alignment, compiled once for each instruction set. Rows are the query's
// letters, and columns the target's.
//
// Most values are tilted: cell (i, j) holds H(i, j) + extend * (i + j). Extending a gap is then
// free, opening one costs open - extend, and a pair of letters gains 2 * extend more.

#include <cstdint>

namespace bellmanite::sequences::alignment {

/// Letters are coded from 0, and the last code pads.
inline constexpr int kCodes = 32;
inline constexpr std::uint8_t kPadding = kCodes - 1;
inline constexpr int kWidestVector = 64;
/// The most lanes in a tile. A tile with another below it has a multiple of so many rows.
inline constexpr int kRowUnit = 32;
/// A batch has a multiple of so many columns, which are computed together.
inline constexpr int kColumnUnit = 4;

/// A cell on the border of a block, tilted.
struct Edge {
  std::int64_t best;
  /// What a gap that crosses the border brings to the next cell.
  std::int64_t gap;
};

struct Weights {
  std::int32_t open;
  std::int32_t extend;
  /// Tilted, by the target's letter and then the query's.
  std::int32_t wide[kCodes][kCodes];
  /// The same, where they fit.
  std::int8_t narrow[kCodes][kCodes];
  /// By the query's letter and then the target's, and tilted unless the alignment is local.
  std::int8_t batch[kCodes][kCodes];
  bool free_query_start, free_query_end, free_target_start, free_target_end;
};

/// A block of one pair's cells. Lanes hold differences from its corner, which its size bounds.
struct Tile {
  const std::uint8_t* query;
  const std::uint8_t* target;
  std::int32_t rows;
  std::int32_t columns;
  /// A bit for each code in the target.
  std::uint32_t letters;
  /// The cell above and left of the first, and the tilt in it.
  std::int64_t corner;
  std::int64_t tilt;
  /// These become the bottom border and, if it is needed, the right one.
  Edge* top;
  Edge* left;
  bool needs_right;
  /// Aligned, with room for a column for each of the letters and three more.
  void* scratch;
  /// Null, or aligned room to keep the left border and every column.
  ///
  /// With s = ceil(rows / lanes), a column is s + 2 vectors, and row i is lane i / s of vector
  /// i % s. Vector s has the vertical gaps from earlier lanes, and a cell is the larger of the two.
  /// The last has each lane's best local score so far, less a constant.
  void* history;
};

/// One query against a target in each lane. Targets end together, and are padded in front.
struct Batch {
  const std::uint8_t* query;
  std::int32_t rows;
  /// A bit for each code in the query.
  std::uint32_t letters;
  /// An aligned vector for each column, with the code in the last byte of each lane.
  const void* targets;
  std::int32_t columns;
  /// Aligned, with room for two vectors a row.
  void* scratch;
  /// Local scores are counted from here, so that nothing falls below what a lane holds.
  std::int32_t zero;
  /// For each lane. Unless it is local, it has the tilt of the last cell.
  std::int32_t* scores;
};

struct Kernels {
  /// Returns the best local score.
  using FillTile = std::int64_t (*)(const Weights& weights, const Tile& tile);
  using ScoreBatch = void (*)(const Weights& weights, const Batch& batch);

  int vector_bytes;
  FillTile tile_16, tile_32, local_tile_16, local_tile_32;
  ScoreBatch batch_16, local_batch_8, local_batch_16;

  static const Kernels kPortable, kAvx2, kAvx512;
};

}  // namespace bellmanite::sequences::alignment

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "bellmanite/sequences/alignment.hpp"
#include "sequences/alignment/alphabet.hpp"
#include "sequences/alignment/kernels/kernels.hpp"

namespace bellmanite::sequences::alignment {

/// The options, checked and in whole numbers, with the lanes and tiles in which nothing overflows.
struct Scoring {
  explicit Scoring(const AlignmentOptions& options);

  [[nodiscard]] double unscaled(std::int64_t score) const {
    return static_cast<double>(score) / scale;
  }
  /// The cost of opening a gap among tilted values.
  [[nodiscard]] std::int64_t opening() const { return weights.open - weights.extend; }
  [[nodiscard]] std::int64_t tilt(std::int64_t row, std::int64_t column) const {
    return weights.extend * (row + column);
  }
  /// The tilted value after so many letters of one sequence and none of the other.
  [[nodiscard]] std::int64_t border(std::int64_t letters, bool is_free) const {
    return is_free || letters == 0 ? weights.extend * letters : -opening();
  }
  /// A column costs more than a row, so the longer sequence is better taken as the query. Where it
  /// pays, this swaps the two, and returns the scoring to match.
  const Scoring& orient(std::string_view& query, std::string_view& target) const;
  /// Whether 16 bits hold all of a batch.
  [[nodiscard]] bool fits_batch(std::int64_t rows, std::int64_t columns) const;

  const Kernels& kernels;
  Alphabet alphabet;
  bool local;
  /// A local alignment has all its ends free.
  Weights weights{};
  /// What made the scores whole.
  int scale = 1;
  /// The range of the scores, with 0.
  std::int32_t highest = 0;
  std::int32_t lowest = 0;

  Kernels::FillTile fill_tile = nullptr;
  int score_bytes = 0;
  /// The most rows and columns of a tile.
  std::int64_t tile_side = 0;
  /// Whether the caller's query is the target here.
  bool is_swapped = false;

 private:
  void choose_tiles();
  void swap_roles();

  std::shared_ptr<const Scoring> swapped_;
};

}  // namespace bellmanite::sequences::alignment

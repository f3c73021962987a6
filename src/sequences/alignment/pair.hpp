#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sequences/alignment/crew.hpp"
#include "sequences/alignment/scoring.hpp"
#include "sequences/alignment/scratch.hpp"

namespace bellmanite::sequences::alignment {

inline std::int64_t pieces_of(std::int64_t size, std::int64_t piece) {
  return (size + piece - 1) / piece;
}

/// The length of the fewest pieces of about one size, and at most `limit`, that cover `size`.
inline std::int64_t even_piece(std::int64_t size, std::int64_t limit) {
  return pieces_of(pieces_of(size, pieces_of(size, limit)), kRowUnit) * kRowUnit;
}

/// The cells below and right of the corner (row, column).
struct Block {
  std::int64_t row;
  std::int64_t column;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t corner;  ///< Its tilted value.
};

/// A cell, by the letters of each sequence before it, with its score.
struct End {
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t score = 0;
};

/// Two sequences, and the recursion over any block of their cells.
class Pair {
 public:
  /// Without a crew, it runs on this thread and cannot be cancelled.
  Pair(const Scoring& scoring, std::string_view query, std::string_view target, Crew* crew);

  [[nodiscard]] const Scoring& scoring() const { return scoring_; }
  [[nodiscard]] Block whole() const { return {0, 0, rows_, columns_, 0}; }
  [[nodiscard]] Edge* top() { return top_; }
  /// Copies a block's left border. Null stands for its part of the whole's, which is not kept,
  /// since the rows may be a genome.
  void copy_left(const Block& block, const Edge* left, Edge* to) const;
  /// The tilted score of the letters that lead to a cell.
  [[nodiscard]] std::int64_t gain(std::int64_t row, std::int64_t column) const {
    return scoring_.weights.wide[codes_[rows_ + column - 1]][codes_[row - 1]];
  }

  /// Replaces the top and left borders by the bottom and right, and returns the best local score.
  /// The right border of the whole is left out unless an alignment may end there.
  std::int64_t sweep(const Block& block, Edge* top, Edge* left);
  /// The same for one tile, with a history if there is room for it.
  std::int64_t fill(const Block& tile, Edge* top, Edge* left, void* history = nullptr);

  /// Takes in a part of the whole's right border. Parts come from the top down.
  void note_right(const Block& block, const Edge* right);
  /// Where an alignment that is not local ends, once all of the right border is noted.
  [[nodiscard]] End best_end(const Edge* bottom) const;
  /// Sweeps the whole. A local end has only its score.
  End find_end();

 private:
  [[nodiscard]] bool may_end_on_right() const {
    return scoring_.weights.free_query_end && !scoring_.local;
  }
  std::int64_t run_kernel(const Block& tile, Edge* top, Edge* left, void* history, int thread);

  const Scoring& scoring_;
  Crew* crew_;
  std::int64_t rows_;
  std::int64_t columns_;
  Scratch room_;
  Edge* top_;
  std::uint8_t* codes_;
  std::uint32_t target_letters_;
  End best_on_right_;
  Scratch scratch_;
  std::vector<Scratch> others_scratch_;
};

double best_score(const Scoring& scoring, std::string_view query, std::string_view target,
                  Crew* crew);

}  // namespace bellmanite::sequences::alignment

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bellmanite/sequences/alignment.hpp"

namespace bellmanite::sequences::alignment {

enum class Move : char { kDiagonal = 'M', kVertical = 'I', kHorizontal = 'D' };

/// A way through the cells, walked from its end.
class Path {
 public:
  Path() = default;
  Path(std::int64_t end_row, std::int64_t end_column)
      : row_(end_row), column_(end_column), moves_(end_row + end_column, 0) {}

  /// The cell that it has got back to.
  [[nodiscard]] std::int64_t row() const { return row_; }
  [[nodiscard]] std::int64_t column() const { return column_; }

  void step_back(Move move) {
    moves_[length_++] = static_cast<char>(move);
    row_ -= static_cast<int>(move != Move::kHorizontal);
    column_ -= static_cast<int>(move != Move::kVertical);
  }

  [[nodiscard]] Alignment spell(std::string_view query, std::string_view target,
                                double score) const;

 private:
  std::int64_t row_ = 0;
  std::int64_t column_ = 0;
  std::int64_t length_ = 0;
  std::string moves_;
};

}  // namespace bellmanite::sequences::alignment

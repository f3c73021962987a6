// The way back in linear memory, after FastLSA (Driga and others, 2006). A large block keeps only a
// grid of borders, and the few parts of it that the path crosses are filled again. A small one
// keeps H alone: among tilted values, a gap starts at a cell that is higher by just its opening.

#include "sequences/alignment/traceback.hpp"

#include <algorithm>
#include <optional>

#include "sequences/alignment/border_grid.hpp"
#include "sequences/alignment/history.hpp"
#include "sequences/alignment/pair.hpp"
#include "sequences/alignment/path.hpp"

namespace bellmanite::sequences::alignment {
namespace {

class Tracer {
 public:
  explicit Tracer(Pair& pair) : pair_(pair), scoring_(pair.scoring()) {}

  Alignment run(std::string_view query, std::string_view target) {
    if (!query.empty() && !target.empty()) {
      trace({pair_.whole(), pair_.top(), nullptr});
    } else {
      start_from(pair_.find_end());
    }
    if (!scoring_.weights.free_query_start) {
      while (path_.row() > 0) path_.step_back(Move::kVertical);
    }
    if (!scoring_.weights.free_target_start) {
      while (path_.column() > 0) path_.step_back(Move::kHorizontal);
    }
    return path_.spell(query, target, scoring_.unscaled(*score_));
  }

 private:
  void start_from(const End& end) {
    score_ = end.score;
    path_ = Path(end.row, end.column);
    value_ = end.score + scoring_.tilt(end.row, end.column);
  }

  [[nodiscard]] bool goes_on_in(const Block& block) const {
    return path_.row() > block.row && path_.column() > block.column &&
           !(scoring_.local && move_ == Move::kDiagonal &&
             value_ == scoring_.tilt(path_.row(), path_.column()));
  }

  /// Follows the path out of a block. If it has no end yet, that lies in this block.
  void trace(const Part& part) {
    if (History::can_hold(scoring_, part.block)) {
      trace_tile(part.block, part.top, part.left);
    } else {
      trace_grid(part);
    }
  }

  void trace_grid(const Part& whole) {
    // Once for all the tiles: as it grew, the heap would hand back pages and fault them in again.
    history_.room_for(History::kMostBytes + 3 * kWidestVector * scoring_.tile_side);
    BorderGrid grid(scoring_, whole);
    std::int64_t best = 0;
    Part best_part{};
    for (std::int64_t strip = 0; strip < grid.down(); ++strip) {
      for (std::int64_t stack = 0; stack < grid.across(); ++stack) {
        const Part part = grid.part(strip, stack);
        Edge* const bottom = grid.bottom(strip, stack);
        Edge* const right = grid.right(strip, stack);
        std::copy_n(part.top, part.block.columns, bottom);
        pair_.copy_left(part.block, part.left, right);
        if (const std::int64_t found = pair_.sweep(part.block, bottom, right); found > best) {
          best = found;
          best_part = part;
        }
        if (!score_ && stack + 1 == grid.across()) pair_.note_right(part.block, right);
      }
    }
    if (!score_) {
      if (!scoring_.local) {
        start_from(pair_.best_end(grid.bottom(grid.down() - 1, 0)));
      } else if (best == 0) {
        start_from({});
      } else {
        trace(best_part);
      }
    }
    while (goes_on_in(whole.block)) trace(grid.part_up_to(path_.row(), path_.column()));
  }

  void trace_tile(const Block& tile, const Edge* top, const Edge* left) {
    const History history(scoring_, tile, top, history_);
    Edge* const bottom = far_borders_.edges(tile.rows + tile.columns);
    Edge* const right = std::copy_n(top, tile.columns, bottom);
    pair_.copy_left(tile, left, right);
    const std::int64_t best = pair_.fill(tile, bottom, right, history.memory());
    if (!score_) {
      pair_.note_right(tile, right);
      start_from(scoring_.local ? local_end(tile, history, best) : pair_.best_end(bottom));
    }

    while (goes_on_in(tile)) {
      const std::int64_t row = path_.row() - tile.row;
      const std::int64_t column = path_.column() - tile.column;
      if (move_ == Move::kDiagonal) {
        const std::int64_t before = value_ - pair_.gain(path_.row(), path_.column());
        if (history.at(row - 1, column - 1) == before) {
          value_ = before;
          path_.step_back(Move::kDiagonal);
          continue;
        }
        move_ = gap_into(history, row, column, top[column - 1]);
        value_ += scoring_.opening();
      }
      path_.step_back(move_);
      if (history.at(path_.row() - tile.row, path_.column() - tile.column) == value_) {
        move_ = Move::kDiagonal;
      }
    }
  }

  [[nodiscard]] End local_end(const Block& tile, const History& history, std::int64_t best) const {
    if (best == 0) return {};
    const std::int64_t column = history.best_column(tile.columns);
    End end{tile.row + 1, tile.column + column, best};
    while (history.at(end.row - tile.row, column) != best + scoring_.tilt(end.row, end.column)) {
      ++end.row;
    }
    return end;
  }

  /// Looks both ways at once, so that the search is no longer than the gap.
  [[nodiscard]] Move gap_into(const History& history, std::int64_t row, std::int64_t column,
                              const Edge& above) const {
    const std::int64_t start = value_ + scoring_.opening();
    for (std::int64_t length = 1; length <= std::max(row, column); ++length) {
      if (length <= row && history.at(row - length, column) == start) return Move::kVertical;
      if (length <= column && history.at(row, column - length) == start) return Move::kHorizontal;
    }
    return above.gap == value_ ? Move::kVertical : Move::kHorizontal;
  }

  Pair& pair_;
  const Scoring& scoring_;
  /// Known once the end is.
  std::optional<std::int64_t> score_;
  Path path_;
  /// The tilted value where the path has got to or, inside a gap, where that starts.
  std::int64_t value_ = 0;
  Move move_ = Move::kDiagonal;
  Scratch history_;
  Scratch far_borders_;
};

}  // namespace

Alignment trace_back(const Scoring& scoring, std::string_view query, std::string_view target,
                     Crew* crew) {
  const Scoring& oriented = scoring.orient(query, target);
  Pair pair(oriented, query, target, crew);
  Alignment found = Tracer(pair).run(query, target);
  if (oriented.is_swapped) {
    std::swap(found.query_start, found.target_start);
    std::swap(found.query_end, found.target_end);
    std::swap(found.aligned_query, found.aligned_target);
    for (char& symbol : found.cigar) symbol = symbol == 'I' ? 'D' : symbol == 'D' ? 'I' : symbol;
  }
  return found;
}

}  // namespace bellmanite::sequences::alignment

#include "sequences/alignment/pair.hpp"

#include <algorithm>
#include <bit>

namespace bellmanite::sequences::alignment {

namespace {

void lay_out_border(const Scoring& scoring, bool is_free, std::int64_t first, std::int64_t length,
                    Edge* border) {
  const std::int64_t opening = scoring.opening();
  const std::int64_t slope = is_free ? scoring.weights.extend : 0;
  std::int64_t best = scoring.border(first + 1, is_free);
  for (std::int64_t at = 0; at < length; ++at, best += slope) border[at] = {best, best - opening};
}

/// Moves `best` to the first better cell of a border. That starts after `from`, and runs along
/// `axis`.
void improve_along(const Scoring& scoring, End from, std::int64_t End::* axis, const Edge* border,
                   std::int64_t length, End& best) {
  const std::int64_t tilt = scoring.tilt(from.row, from.column);
  std::int64_t highest = best.score + tilt;
  std::int64_t steps = 0;
  for (std::int64_t step = 1; step <= length; ++step) {
    const std::int64_t score = border[step - 1].best - scoring.weights.extend * step;
    steps = score > highest ? step : steps;
    highest = std::max(highest, score);
  }
  if (steps == 0) return;
  best = {from.row, from.column, highest - tilt};
  best.*axis += steps;
}

}  // namespace

Pair::Pair(const Scoring& scoring, std::string_view query, std::string_view target, Crew* crew)
    : scoring_(scoring), crew_(crew), rows_(std::ssize(query)), columns_(std::ssize(target)) {
  const std::int64_t edges = columns_ + pieces_of(rows_ + columns_, sizeof(Edge));
  detail::require_memory(3.0 * static_cast<double>(edges) * sizeof(Edge), "the alignment");
  top_ = room_.edges(edges);
  codes_ = reinterpret_cast<std::uint8_t*>(top_ + columns_);
  const auto name = [&](bool is_query) {
    return is_query == scoring.is_swapped ? "the target" : "the query";
  };
  scoring.alphabet.encode(query, name(true), codes_);
  target_letters_ = scoring.alphabet.encode(target, name(false), codes_ + rows_);

  const bool is_free = scoring.weights.free_target_start;
  lay_out_border(scoring, is_free, 0, columns_, top_);
  best_on_right_ = {0, columns_, scoring.border(columns_, is_free) - scoring.tilt(0, columns_)};
}

void Pair::copy_left(const Block& block, const Edge* left, Edge* to) const {
  if (left == nullptr) {
    lay_out_border(scoring_, scoring_.weights.free_query_start, block.row, block.rows, to);
  } else {
    std::copy_n(left, block.rows, to);
  }
}

std::int64_t Pair::fill(const Block& tile, Edge* top, Edge* left, void* history) {
  if (crew_ != nullptr) crew_->count(tile.rows * tile.columns);
  return run_kernel(tile, top, left, history, 0);
}

std::int64_t Pair::run_kernel(const Block& tile, Edge* top, Edge* left, void* history, int thread) {
  const std::int64_t column_bytes = tile.rows * scoring_.score_bytes + 2 * kWidestVector;
  Scratch& scratch = thread == 0 ? scratch_ : others_scratch_[thread - 1];
  return scoring_.fill_tile(
      scoring_.weights,
      {.query = codes_ + tile.row,
       .target = codes_ + rows_ + tile.column,
       .rows = static_cast<std::int32_t>(tile.rows),
       .columns = static_cast<std::int32_t>(tile.columns),
       .letters = target_letters_,
       .corner = tile.corner,
       .tilt = scoring_.tilt(tile.row, tile.column),
       .top = top,
       .left = left,
       .needs_right = tile.column + tile.columns < columns_ || may_end_on_right(),
       .scratch = scratch.room_for((std::popcount(target_letters_) + 3) * column_bytes),
       .history = history});
}

std::int64_t Pair::sweep(const Block& block, Edge* top, Edge* left) {
  if (block.rows == 0 || block.columns == 0) return 0;
  if (std::max(block.rows, block.columns) <= scoring_.tile_side) return fill(block, top, left);
  const std::int64_t height = even_piece(block.rows, scoring_.tile_side);
  const std::int64_t width = even_piece(block.columns, scoring_.tile_side);
  const std::int64_t down = pieces_of(block.rows, height);
  const std::int64_t across = pieces_of(block.columns, width);

  struct Strip {
    std::int64_t corner;
    std::int64_t best = 0;
  };
  std::vector<Strip> strips(down, {block.corner});
  for (std::int64_t strip = 1; strip < down; ++strip) {
    strips[strip].corner = left[strip * height - 1].best;
  }

  if (crew_ != nullptr) others_scratch_.resize(crew_->team().size() - 1);

  // The tiles of a diagonal share no border.
  for (std::int64_t diagonal = 0; diagonal < down + across - 1; ++diagonal) {
    const std::int64_t first = std::max<std::int64_t>(0, diagonal - across + 1);
    const std::int64_t count = std::min(down - 1, diagonal) - first + 1;
    const auto fill_one = [&](std::int64_t index, int thread) {
      Strip& strip = strips[first + index];
      const std::int64_t row = (first + index) * height;
      const std::int64_t column = (diagonal - first - index) * width;
      const Block tile{block.row + row, block.column + column, std::min(height, block.rows - row),
                       std::min(width, block.columns - column), strip.corner};
      strip.corner = top[column + tile.columns - 1].best;
      strip.best =
          std::max(strip.best, run_kernel(tile, top + column, left + row, nullptr, thread));
    };
    if (crew_ == nullptr) {
      for (std::int64_t index = 0; index < count; ++index) fill_one(index, 0);
    } else {
      crew_->team().run(count, fill_one);
      crew_->count(count * height * width);
    }
  }
  return std::ranges::max(strips, {}, &Strip::best).best;
}

void Pair::note_right(const Block& block, const Edge* right) {
  if (!may_end_on_right()) return;
  improve_along(scoring_, {block.row, columns_}, &End::row, right, block.rows, best_on_right_);
}

End Pair::best_end(const Edge* bottom) const {
  const Weights& weights = scoring_.weights;
  const std::int64_t column = weights.free_target_end ? 0 : columns_;
  const std::int64_t tilted =
      column == 0 ? scoring_.border(rows_, weights.free_query_start) : bottom[column - 1].best;
  End best{rows_, column, tilted - scoring_.tilt(rows_, column)};
  improve_along(scoring_, best, &End::column, bottom + column, columns_ - column, best);
  return may_end_on_right() && best_on_right_.score > best.score ? best_on_right_ : best;
}

End Pair::find_end() {
  // A band that is taller than it is wide leaves the threads long diagonals.
  const std::int64_t height = std::max(2 * columns_ / kRowUnit * kRowUnit, scoring_.tile_side);
  Scratch room;
  Edge* const left = room.edges(std::min(height, rows_));
  std::int64_t best = 0;
  for (std::int64_t row = 0; row < rows_; row += height) {
    const Block band{row, 0, std::min(height, rows_ - row), columns_,
                     scoring_.border(row, scoring_.weights.free_query_start)};
    copy_left(band, nullptr, left);
    best = std::max(best, sweep(band, top_, left));
    note_right(band, left);
  }
  return scoring_.local ? End{.score = best} : best_end(top_);
}

double best_score(const Scoring& scoring, std::string_view query, std::string_view target,
                  Crew* crew) {
  const Scoring& oriented = scoring.orient(query, target);
  return scoring.unscaled(Pair(oriented, query, target, crew).find_end().score);
}

}  // namespace bellmanite::sequences::alignment

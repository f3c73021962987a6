#include <algorithm>
#include <array>
#include <cmath>

#include "bellmanite/search/games.hpp"
#include "search/checks.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

/// So that a double holds each exactly.
constexpr std::int32_t kWordBits = 32;

std::int32_t words_for(const BoardOptions& board) {
  return ((board.rows + 1) * board.columns + kWordBits - 1) / kWordBits;
}

/// Bit 0 of `how` mirrors the columns, bit 1 the rows, and bit 2 exchanges the two.
Symmetry turned(const BoardOptions& board, int how) {
  Symmetry symmetry;
  for (std::int32_t cell = 0; cell < board.rows * board.columns; ++cell) {
    std::int32_t row = cell / board.columns;
    std::int32_t column = cell % board.columns;
    if ((how & 1) != 0) column = board.columns - 1 - column;
    if ((how & 2) != 0) row = board.rows - 1 - row;
    if ((how & 4) != 0) std::swap(row, column);
    const std::int32_t to = row * board.columns + column;
    symmetry.entries.insert(symmetry.entries.end(), {2 * to, 2 * to + 1});
    if (!board.gravity || cell < board.columns) symmetry.actions.push_back(to);
  }
  return symmetry;
}

Rules board_rules(const BoardOptions& board) {
  constexpr double kLongestSide = 64;
  check_between("rows", board.rows, 1, kLongestSide);
  check_between("columns", board.columns, 1, kLongestSide);
  check_between("connect", board.connect, 1, kLongestSide);
  Rules rules{.num_actions = board.columns * (board.gravity ? 1 : board.rows),
              .state_size = 2 + 2 * words_for(board),
              .players = 2,
              .largest_return = 1,
              .shape = {board.rows, board.columns, 2}};
  const int ways = board.gravity ? 2 : board.rows == board.columns ? 8 : 4;
  for (int how = 1; how < ways; ++how) rules.symmetries.push_back(turned(board, how));
  return rules;
}

/// The state is the number of stones, whether the last one won, and each player's stones as bits.
/// Those go up each column in turn, with an empty one above it, at which every line ends.
class InARow final : public BoardGame {
 public:
  explicit InARow(const BoardOptions& board)
      : BoardGame(board_rules(board)),
        board_(board),
        height_(board.rows + 1),
        bits_(height_ * board.columns),
        words_(words_for(board)),
        directions_{1, height_ - 1, height_, height_ + 1} {
    for (std::int32_t cell = 0; cell < board.rows * board.columns; ++cell) {
      bit_of_.push_back(cell % board.columns * height_ + board.rows - 1 - cell / board.columns);
      if (fits_word()) on_board_ |= std::uint64_t{1} << bit_of_.back();
    }
  }

  void start(std::span<double> state, Random& /*random*/) const override {
    std::ranges::fill(state, 0);
  }
  [[nodiscard]] std::int32_t player(std::span<const double> state) const override {
    return static_cast<std::int32_t>(state[kStones]) & 1;
  }
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override {
    if (state[kWon] != 0) return 0;
    std::int32_t count = 0;
    // With gravity, the actions are the cells of the top row.
    for (ActionIndex action = 0; action < rules().num_actions; ++action) {
      out[count] = action;
      count += taken(state, bit_of_[action]) ? 0 : 1;
    }
    return count;
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    const std::int32_t mover = player(state);
    std::int32_t bit = board_.gravity ? action * height_ : bit_of_[action];
    while (taken(state, bit)) ++bit;
    state[kWords + mover * words_ + bit / kWordBits] += std::uint32_t{1} << (bit % kWordBits);
    const bool won = fits_word() ? has_line(word(state, mover)) : line_through(state, mover, bit);
    state[kWon] = won ? 1 : 0;
    return {state[kWon], ++state[kStones] == static_cast<double>(bit_of_.size()) || won};
  }

  void observe(std::span<const double> state, std::span<float> inputs) const override {
    const std::int32_t mover = player(state);
    for (std::size_t cell = 0; cell < bit_of_.size(); ++cell) {
      inputs[2 * cell] = static_cast<float>(has(state, mover, bit_of_[cell]));
      inputs[2 * cell + 1] = static_cast<float>(has(state, 1 - mover, bit_of_[cell]));
    }
  }

  double rollout(std::span<double> state, double discount, std::int64_t steps,
                 Random& random) const override {
    if (state[kWon] != 0) return 0;
    if (!fits_word()) return roll_out_by_cells(state, discount, steps, random);
    std::uint64_t own = word(state, player(state));
    std::uint64_t other = word(state, 1 - player(state));
    // Adding the bottom row carries up to the first free cell of each column.
    const std::uint64_t bottom = on_board_ & ~(on_board_ << 1);
    std::uint64_t free = on_board_ & (board_.gravity ? (own | other) + bottom : ~(own | other));
    std::array<std::uint64_t, 64> open;
    std::int32_t count = 0;
    for (; free != 0; free &= free - 1) open[count++] = free & -free;
    const std::uint64_t above = board_.gravity ? on_board_ : 0;
    Random local = random;
    double weight = 1;
    for (; count > 0 && steps > 0; --steps, weight *= -discount) {
      std::uint64_t& chosen = open[local.below(count)];
      own |= chosen;
      if (has_line(own)) break;
      const std::uint64_t next = chosen << 1 & above;
      const std::uint64_t last = open[count - 1];
      chosen = next | (last & -static_cast<std::uint64_t>(next == 0));
      count -= static_cast<std::int32_t>(next == 0);
      std::swap(own, other);
    }
    random = local;
    return count > 0 && steps > 0 ? weight : 0;
  }

  [[nodiscard]] bool admits(std::span<const double> state) const override {
    const auto is_word = [](double it) { return it >= 0 && it < 0x1p32 && it == std::floor(it); };
    if (!std::ranges::all_of(state, is_word)) return false;
    std::array<std::int32_t, 2> stones{};
    std::array<bool, 2> lines{};
    for (std::int32_t bit = 0; bit < words_ * kWordBits; ++bit) {
      if (!taken(state, bit)) continue;
      const std::int32_t owner = has(state, 0, bit) ? 0 : 1;
      const bool floats = board_.gravity && bit % height_ > 0 && !taken(state, bit - 1);
      if (bit >= bits_ || bit % height_ == board_.rows || floats || has(state, 1 - owner, bit)) {
        return false;
      }
      ++stones[owner];
      lines[owner] = lines[owner] || line_through(state, owner, bit);
    }
    const std::int32_t mover = (stones[0] + stones[1]) & 1;
    return state[kStones] == stones[0] + stones[1] && stones[0] - stones[1] == mover &&
           !lines[mover] && state[kWon] == (lines[1 - mover] ? 1 : 0);
  }

  [[nodiscard]] std::vector<std::int8_t> cells(std::span<const double> state) const override {
    check_state(*this, state);
    std::vector<std::int8_t> found(bit_of_.size());
    std::ranges::transform(bit_of_, found.begin(), [&](std::int32_t bit) -> std::int8_t {
      return has(state, 0, bit) ? 1 : has(state, 1, bit) ? 2 : 0;
    });
    return found;
  }

 private:
  static constexpr std::int32_t kStones = 0;
  static constexpr std::int32_t kWon = 1;
  static constexpr std::int32_t kWords = 2;

  /// A shift by the whole word would be undefined.
  [[nodiscard]] bool fits_word() const { return bits_ <= 64 && directions_.back() < 64; }
  [[nodiscard]] std::uint64_t part(std::span<const double> state, std::int32_t owner,
                                   std::int32_t index) const {
    return static_cast<std::uint32_t>(state[kWords + owner * words_ + index]);
  }
  [[nodiscard]] std::uint64_t word(std::span<const double> state, std::int32_t owner) const {
    return part(state, owner, 0) | (words_ > 1 ? part(state, owner, 1) << kWordBits : 0);
  }
  [[nodiscard]] bool has(std::span<const double> state, std::int32_t owner,
                         std::uint32_t bit) const {
    return (part(state, owner, bit / kWordBits) >> (bit % kWordBits) & 1) != 0;
  }
  [[nodiscard]] bool taken(std::span<const double> state, std::uint32_t bit) const {
    const std::uint32_t index = bit / kWordBits;
    return ((part(state, 0, index) | part(state, 1, index)) >> (bit % kWordBits) & 1) != 0;
  }

  /// Unlike Game::rollout, it lists the actions only once.
  double roll_out_by_cells(std::span<double> state, double discount, std::int64_t steps,
                           Random& random) const {
    std::vector<ActionIndex> open(rules().num_actions);
    std::int32_t count = actions(state, open);
    for (double weight = 1; count > 0 && steps > 0; --steps, weight *= -discount) {
      ActionIndex& chosen = open[random.below(count)];
      if (advance(state, chosen, random).reward > 0) return weight;
      if (taken(state, bit_of_[chosen])) chosen = open[--count];
    }
    return 0;
  }

  [[nodiscard]] bool has_line(std::uint64_t stones) const {
    std::array<std::uint64_t, 4> runs{stones, stones, stones, stones};
    for (std::int32_t length = 1; length < board_.connect; ++length) {
      for (std::size_t way = 0; way < runs.size(); ++way) {
        runs[way] &= runs[way] >> directions_[way];
      }
    }
    return (runs[0] | runs[1] | runs[2] | runs[3]) != 0;
  }
  [[nodiscard]] bool line_through(std::span<const double> state, std::int32_t owner,
                                  std::int32_t bit) const {
    const auto run = [&](std::int32_t step) {
      std::int32_t length = 0;
      for (std::int32_t at = bit + step; at >= 0 && at < bits_ && has(state, owner, at);
           at += step) {
        ++length;
      }
      return length;
    };
    return std::ranges::any_of(directions_, [&](std::int32_t step) {
      return run(step) + 1 + run(-step) >= board_.connect;
    });
  }

  BoardOptions board_;
  std::int32_t height_;
  std::int32_t bits_;
  std::int32_t words_;
  std::array<std::int32_t, 4> directions_;
  /// By cell, row after row from the top.
  std::vector<std::int32_t> bit_of_;
  std::uint64_t on_board_ = 0;
};

}  // namespace
}  // namespace detail

std::shared_ptr<const BoardGame> connect_four(const BoardOptions& options) {
  return std::make_shared<detail::InARow>(options);
}

std::shared_ptr<const BoardGame> tic_tac_toe() {
  return connect_four({.rows = 3, .columns = 3, .connect = 3, .gravity = false});
}

}  // namespace bellmanite::search

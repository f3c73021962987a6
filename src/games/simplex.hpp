#pragma once

// The simplex method for: minimise v, where A y <= v, the y sum to 1, and y >= 0. The duals of the
// rows are the row player's strategy. Nothing is added to A to make it positive, since that would
// cost small entries their digits.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "base/buffer.hpp"
#include "base/random.hpp"

namespace bellmanite::games {

/// A matrix game as the simplex method sees it: (a + tilt * |a| - offset) * the scales of its row
/// and column. The scales are powers of two. The last of each is for the border: the row that sums
/// y, and the column of v.
struct FramedGame {
  const double* payoffs = nullptr;
  int rows = 0;
  int columns = 0;
  double tilt = 0;
  double offset = 0;
  std::vector<double> row_scales;
  std::vector<double> column_scales;
};

/// Called before each pivot, if there is one. True stops the method.
using Interruption = std::function<bool()>;

/// A condensed tableau with steepest-edge pricing. A random perturbation keeps degenerate games
/// from cycling, and lets it start from any basis.
template <typename Number>
class Simplex {
 public:
  /// Starts with as many as it can of those rows and columns in play, and at least the first.
  void start(const FramedGame& game, std::vector<int>& rows, std::span<const int> columns,
             const Interruption& interruption) {
    game_ = &game;
    interruption_ = &interruption;
    random_ = detail::RandomStream(0);
    fill();
    fixed_column_ = columns[0];
    free_row_ = rows[0];
    pivot(game.rows, fixed_column_);
    pivot(free_row_, game.columns);
    auto waiting = rows.begin() + 1;
    for (const int column : columns.subspan(1)) {
      if (waiting == rows.end() || is_interrupted()) break;
      std::iter_swap(waiting, std::max_element(waiting, rows.end(), [&](int left, int right) {
                       return size_of(at(left, column)) < size_of(at(right, column));
                     }));
      if (smallest_pivot_ < size_of(at(*waiting, column))) pivot(*waiting++, column);
    }
    if (columns.size() > 1) refine();
  }

  /// Pivots to an optimum, more exactly in each round from 0 on. False if it had to give up.
  bool optimize(int round) {
    const int shrinking = std::min(kBits / 10 * round, kBits / 5);
    const Number perturbation = half_to_the(kBits * 6 / 10 + shrinking);
    const Number tolerance = half_to_the(kBits * 7 / 10 + shrinking);
    for (const bool dual : {false, true}) {
      if (!run_phase(dual, perturbation, tolerance)) return false;
    }
    return true;
  }

  /// They sum to about 1.
  void read(std::span<double> x, std::span<double> y) {
    std::ranges::fill(x, 0);
    std::ranges::fill(y, 0);
    const Number noise = half_to_the(kBits * 9 / 10 + 2);
    for (int row = 0; row < height_; ++row) {
      const int j = basic_[row];
      if (j >= game_->columns || !(noise < at(row, width_))) continue;
      y[j] = static_cast<double>(at(row, width_) * column_scale(j) * row_scale(game_->rows));
    }
    for (int column = 0; column < width_; ++column) {
      const int i = nonbasic_[column] - width_;
      if (i < 0 || i == game_->rows || !(noise < at(height_, column))) continue;
      x[i] = static_cast<double>(at(height_, column) * row_scale(i) * column_scale(game_->columns));
    }
  }

 private:
  static constexpr int kBits = [] {
    if constexpr (std::is_same_v<Number, double>) {
      return 53;
    } else {
      return Number::kBits;
    }
  }();

  static Number half_to_the(int power) {
    if constexpr (std::is_same_v<Number, double>) {
      return 1 / static_cast<double>(std::int64_t{1} << power);
    } else {
      return Number(1, -power);
    }
  }
  static Number size_of(const Number& number) { return number < Number(0) ? -number : number; }

  /// Beyond the tableau are a column of values and a row of costs, and their perturbed copies.
  Number& at(int row, int column) { return cells_[std::int64_t{row} * (width_ + 2) + column]; }
  [[nodiscard]] Number row_scale(int i) const { return game_->row_scales[i]; }
  [[nodiscard]] Number column_scale(int j) const { return game_->column_scales[j]; }
  [[nodiscard]] bool is_interrupted() const { return *interruption_ && (*interruption_)(); }

  /// Slack i is (i is the border) - sum_j coefficient(i, j) * variable j.
  [[nodiscard]] Number coefficient(int i, int j) const {
    if (i == game_->rows) return j == game_->columns ? Number(0) : column_scale(j) * row_scale(i);
    if (j == game_->columns) return -(column_scale(j) * row_scale(i));
    const double payoff = game_->payoffs[std::int64_t{i} * game_->columns + j];
    const Number scale = column_scale(j) * row_scale(i);
    return (Number(payoff) * scale - Number(game_->offset) * scale) +
           Number(std::abs(payoff)) * scale * Number(game_->tilt);
  }

  void fill() {
    height_ = game_->rows + 1;
    width_ = game_->columns + 1;
    const std::size_t cells = static_cast<std::size_t>(height_ + 2) * (width_ + 2);
    if (cells > cells_.capacity()) {
      detail::require_memory(static_cast<double>(cells * sizeof(Number)), "the matrix game");
    }
    cells_.assign(cells, Number(0));
    basic_.resize(height_);
    nonbasic_.resize(width_);
    for (int j = 0; j < width_; ++j) nonbasic_[j] = j;
    for (int i = 0; i < height_; ++i) {
      basic_[i] = width_ + i;
      for (int j = 0; j < width_; ++j) at(i, j) = coefficient(i, j);
    }
    at(game_->rows, width_) = at(height_, game_->columns) = Number(1);
  }

  void pivot(int row, int column) {
    const int length = width_ + 2;
    Number* const __restrict source = &at(row, 0);
    const Number inverse = Number(1) / source[column];
    source[column] = Number(1);
    for (int j = 0; j < length; ++j) source[j] = source[j] * inverse;
    edge_lengths_.assign(length, 1);
    double* const __restrict lengths = edge_lengths_.data();
    for (int j = 0; j < length; ++j) lengths[j] += square(source[j]);
    for (int i = 0; i < height_ + 2; ++i) {
      if (i == row) continue;
      Number* const __restrict target = &at(i, 0);
      const Number factor = target[column];
      target[column] = Number(0);
      for (int j = 0; j < length; ++j) {
        target[j] = target[j] - factor * source[j];
        lengths[j] += square(target[j]);
      }
    }
    std::swap(basic_[row], nonbasic_[column]);
  }

  static double square(const Number& number) {
    const auto rounded = static_cast<double>(number);
    return rounded * rounded;
  }

  /// The dual method is the primal one on the negated transpose. A line is then a column.
  bool run_phase(bool dual, const Number& perturbation, const Number& tolerance) {
    const int lines = dual ? width_ : height_;
    const int candidates = dual ? height_ : width_;
    const int unbounded_line = dual ? fixed_column_ : free_row_;
    const int barred_candidate = dual ? free_row_ : fixed_column_;
    const auto cell = [&](int line, int candidate) -> Number& {
      return dual ? at(candidate, line) : at(line, candidate);
    };
    const auto shift = [&] { return perturbation * Number(1 + random_.uniform()); };
    const std::int64_t most_pivots = 100 + 50 * (std::int64_t{lines} + candidates);
    for (std::int64_t pivots = 0; pivots < most_pivots; ++pivots) {
      int entering = -1;
      double steepest = 0;
      for (int candidate = 0; candidate < candidates; ++candidate) {
        if (!(cell(lines, candidate) < -tolerance) || candidate == barred_candidate) continue;
        const double slope = square(cell(lines, candidate)) / (dual ? 1 : edge_lengths_[candidate]);
        if (entering >= 0 && !(slope > steepest)) continue;
        entering = candidate;
        steepest = slope;
      }
      if (entering < 0) {
        if (pivots > 0) refine();
        return true;
      }
      int leaving = -1;
      Number least_room(0);
      Number its_rate(0);
      for (int line = 0; line < lines; ++line) {
        Number& room = cell(line, candidates + 1);
        if (pivots == 0) room = std::max(cell(line, candidates), Number(0)) + shift();
        const Number rate = dual ? -cell(line, entering) : cell(line, entering);
        if (!(smallest_pivot_ < rate) || line == unbounded_line) continue;
        if (!(Number(0) < room)) room = shift();
        if (leaving >= 0 && !(room * its_rate < least_room * rate)) continue;
        leaving = line;
        least_room = room;
        its_rate = rate;
      }
      if (leaving < 0 || is_interrupted()) return false;
      pivot(dual ? entering : leaving, dual ? leaving : entering);
    }
    return false;
  }

  /// Takes the pivots' roundings out of the values and the costs. The tableau holds the inverse of
  /// the basis, so the residuals of the game's own equations give their corrections.
  void refine() {
    slack_errors_.assign(height_, Number(0));
    cost_errors_.assign(width_, Number(0));
    slack_errors_.back() = cost_errors_.back() = Number(1);
    for (int row = 0; row < height_; ++row) {
      const int j = basic_[row];
      const Number value = at(row, width_);
      if (j >= width_) {
        slack_errors_[j - width_] = slack_errors_[j - width_] - value;
        continue;
      }
      for (int i = 0; i < height_; ++i) {
        slack_errors_[i] = slack_errors_[i] - coefficient(i, j) * value;
      }
    }
    for (int column = 0; column < width_; ++column) {
      const int i = nonbasic_[column] - width_;
      const Number cost = at(height_, column);
      if (i < 0) {
        cost_errors_[i + width_] = cost_errors_[i + width_] - cost;
        continue;
      }
      for (int j = 0; j < width_; ++j) cost_errors_[j] = cost_errors_[j] + coefficient(i, j) * cost;
    }
    for (int row = 0; row < height_; ++row) {
      const int j = basic_[row];
      Number correction = j < width_ ? Number(0) : slack_errors_[j - width_];
      for (int column = 0; column < width_; ++column) {
        const int i = nonbasic_[column] - width_;
        if (i >= 0) correction = correction + at(row, column) * slack_errors_[i];
        if (j < width_)
          at(height_, column) = at(height_, column) - at(row, column) * cost_errors_[j];
      }
      at(row, width_) = at(row, width_) + correction;
    }
    for (int column = 0; column < width_; ++column) {
      const int j = nonbasic_[column];
      if (j < width_) at(height_, column) = at(height_, column) + cost_errors_[j];
    }
  }

  const FramedGame* game_ = nullptr;
  const Interruption* interruption_ = nullptr;
  Number smallest_pivot_ = half_to_the(kBits * 57 / 100);
  detail::RandomStream random_{0};
  int height_ = 0;
  int width_ = 0;
  /// The row of v, which has no bound, and the column of the border's slack, which stays 0.
  int free_row_ = 0;
  int fixed_column_ = 0;
  std::vector<Number> cells_;
  /// The variables are numbered y, v, and then the slacks.
  std::vector<int> basic_;
  std::vector<int> nonbasic_;
  std::vector<double> edge_lengths_;
  std::vector<Number> slack_errors_;
  std::vector<Number> cost_errors_;
};

}  // namespace bellmanite::games

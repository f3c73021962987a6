#include "games/minimax.hpp"

#include <numeric>

#include "games/directed.hpp"
#include "games/long_float.hpp"

namespace bellmanite::games {
namespace {

/// Leaves room for the product of two scales.
double scale_for(double exponent) {
  constexpr double kWidest = 1000;
  return std::ldexp(1.0, -static_cast<int>(std::clamp(exponent, -kWidest, kWidest)));
}

/// Makes weights sum to 1, and lists those that are not 0. False if they cannot.
bool make_distribution(std::vector<double>& weights, std::vector<int>& support) {
  const double total = std::reduce(weights.begin(), weights.end());
  if (!std::isnormal(total)) return false;
  support.clear();
  for (int index = 0; index < std::ssize(weights); ++index) {
    weights[index] /= total;
    if (weights[index] > 0) support.push_back(index);
  }
  return true;
}

/// A lower bound on the least, over `count` replies, of sign * the payoff that a strategy expects.
double guarantee(std::span<const double> strategy, std::span<const int> support,
                 const double* payoffs, std::int64_t own_stride, std::int64_t reply_stride,
                 int count, double sign) {
  long double total = 0;
  for (const int own : support) total += strategy[own];
  const long double rounding = (2 * support.size() + 4) * kLongRoundoff;
  long double least = detail::kInfinity;
  for (int reply = 0; reply < count; ++reply) {
    long double sum = 0;
    long double size = 0;
    bool any = false;
    for (const int own : support) {
      const double payoff = sign * payoffs[own * own_stride + reply * reply_stride];
      const long double term = static_cast<long double>(strategy[own]) * payoff;
      sum += term;
      size += std::abs(term);
      any |= payoff != 0;
    }
    least = std::min(least, sum - rounding * size - (any ? kLongUnderflow : 0));
  }
  return rounded_down(least / total);
}

}  // namespace

MinimaxValue MinimaxSolver::solve(std::span<const double> payoffs, std::span<double> x,
                                  std::span<double> y) {
  game_.payoffs = payoffs.data();
  game_.rows = static_cast<int>(x.size());
  game_.columns = static_cast<int>(y.size());
  x_ = x;
  y_ = y;
  if (find_saddle()) return best_;
  game_.offset = std::clamp(0.0, best_.lower, best_.upper);
  trial_x_.resize(x.size());
  trial_y_.resize(y.size());
  frame_evenly();
  if (!attempt(in_doubles_, 0, !is_thorough)) {
    frame_balanced();
    if (!attempt_both_sides(Simplex<double>()) && !attempt_both_sides(Simplex<LongFloat<4>>()) &&
        !attempt_both_sides(Simplex<LongFloat<17>>())) {
      attempt_both_sides(Simplex<LongFloat<65>>());
    }
  }
  best_.value = detail::Interval{best_.lower, best_.upper}.middle();
  if (best_.is_tight && best_.lower <= 0 && best_.upper >= 0) best_.value = 0;
  return best_;
}

bool MinimaxSolver::find_saddle() {
  column_maxima_.assign(game_.columns, -detail::kInfinity);
  double maximin = -detail::kInfinity;
  int best_row = 0;
  for (int i = 0; i < game_.rows; ++i) {
    const double* row = game_.payoffs + std::int64_t{i} * game_.columns;
    double least = detail::kInfinity;
    for (int j = 0; j < game_.columns; ++j) {
      least = std::min(least, row[j]);
      column_maxima_[j] = std::max(column_maxima_[j], row[j]);
    }
    best_row = least > maximin ? i : best_row;
    maximin = std::max(maximin, least);
  }
  const auto minimax = std::ranges::min_element(column_maxima_);
  const auto best_column = static_cast<int>(minimax - column_maxima_.begin());
  std::ranges::fill(x_, 0);
  std::ranges::fill(y_, 0);
  x_[best_row] = y_[best_column] = 1;
  best_ = {maximin, maximin, *minimax, std::abs(maximin), maximin == *minimax};
  if (best_.is_tight) return true;

  // The best column and the reply to it are a feasible start.
  int reply = 0;
  while (game_.payoffs[std::int64_t{reply} * game_.columns + best_column] != *minimax) ++reply;
  rows_.assign(1, reply);
  columns_.assign(1, best_column);
  best_.magnitude = 0;
  return false;
}

void MinimaxSolver::frame_evenly() {
  const double scale = scale_for(std::ilogb(best_.upper - best_.lower));
  game_.column_scales.assign(game_.columns + 1, scale);
  game_.row_scales.assign(game_.rows + 1, 1);
  game_.column_scales.back() = 1;
  game_.row_scales.back() = 1 / scale;
}

/// Brings the mean exponent of each column, and then of each row, to 0.
void MinimaxSolver::frame_balanced() {
  const auto balance = [&](std::vector<double>& scales, const std::vector<double>& across,
                           std::int64_t stride, std::int64_t across_stride) {
    for (std::int64_t line = 0; line + 1 < std::ssize(scales); ++line) {
      double exponents = 0;
      double count = 0;
      for (std::int64_t other = 0; other + 1 < std::ssize(across); ++other) {
        const double half = game_.payoffs[line * stride + other * across_stride] / 2;
        if (half == game_.offset / 2) continue;
        exponents += std::ilogb(half - game_.offset / 2) + std::ilogb(across[other]);
        ++count;
      }
      if (count > 0) scales[line] = scale_for(exponents / count);
    }
  };
  std::vector<double>& rows = game_.row_scales;
  std::vector<double>& columns = game_.column_scales;
  balance(columns, rows, 1, game_.columns);
  balance(rows, columns, game_.columns, 1);
  rows.back() = 1 / *std::max_element(columns.begin(), columns.end() - 1);
  columns.back() = 1 / *std::max_element(rows.begin(), rows.end() - 1);
}

template <typename Number>
bool MinimaxSolver::attempt(Simplex<Number>& simplex, double tilt, bool may_settle) {
  constexpr int kRounds = 3;
  game_.tilt = tilt;
  simplex.start(game_, rows_, columns_, interruption);
  bool is_optimal = true;
  for (int round = 0; round < kRounds && is_optimal && !best_.is_tight; ++round) {
    is_optimal = simplex.optimize(round);
    simplex.read(trial_x_, trial_y_);
    judge_trials(is_optimal);
  }
  return best_.is_tight || (may_settle && is_near_enough()) || (interruption && interruption());
}

/// Rounding a strategy to doubles costs most against the replies whose payoffs are largest. Solving
/// a game that is a little worse for that player leaves a margin against just those.
template <typename Number>
bool MinimaxSolver::attempt_both_sides(Simplex<Number> simplex) {
  return attempt(simplex, -slack() / 4, !is_thorough) || attempt(simplex, slack() / 4, true);
}

void MinimaxSolver::judge_trials(bool are_optimal) {
  if (!make_distribution(trial_x_, rows_) || !make_distribution(trial_y_, columns_)) return;
  const double* const payoffs = game_.payoffs;
  const std::int64_t stride = game_.columns;
  const double lower = guarantee(trial_x_, rows_, payoffs, stride, 1, game_.columns, 1);
  const double upper = 0 - guarantee(trial_y_, columns_, payoffs, 1, stride, game_.rows, -1);
  if (lower > best_.lower) {
    best_.lower = lower;
    std::ranges::copy(trial_x_, x_.begin());
  }
  if (upper < best_.upper) {
    best_.upper = upper;
    std::ranges::copy(trial_y_, y_.begin());
  }
  if (!are_optimal) return;
  double magnitude = 0;
  for (const int i : rows_) {
    for (const int j : columns_) {
      magnitude += trial_x_[i] * std::abs(payoffs[i * stride + j]) * trial_y_[j];
    }
  }
  // Each side's trial may show another part of what cancels.
  best_.magnitude = game_.tilt > 0 ? std::max(best_.magnitude, magnitude) : magnitude;
  best_.is_tight = best_.upper - best_.lower <= slack() * best_.magnitude + detail::kUnderflow;
}

double MinimaxSolver::slack() const {
  return 16 * (std::min(game_.rows, game_.columns) + 8) * detail::kRoundoff;
}

bool MinimaxSolver::is_near_enough() const {
  const double size = std::max({best_.lower, -best_.upper, 0.0});
  return best_.upper - best_.lower <= absolute_tolerance + relative_tolerance * size;
}

}  // namespace bellmanite::games

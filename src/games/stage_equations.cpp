#include "games/stage_equations.hpp"

#include <cmath>
#include <numeric>

#include "base/rounding.hpp"

namespace bellmanite::games {

void StageEquations::enter(const GameModel& game, StateIndex state, const Strategies& weights) {
  game_ = &game;
  state_ = state;
  players_ = game.players();
  cells_ = game.joint.num_pairs(state);
  first_.assign(1, 0);
  weights_.clear();
  for (int player = 0; player < players_; ++player) {
    const auto own = part_in(game.choices[player], state, weights[player]);
    weights_.insert(weights_.end(), own.begin(), own.end());
    first_.push_back(static_cast<int>(weights_.size()));
  }
  payoffs_.resize(players_ * cells_);
  for (auto* by_action : {&probabilities_, &shortfalls_, &by_z_, &by_blur_})
    by_action->resize(actions());
  misses_.resize(measured());
  picks_.resize(players_);
  chances_.resize(players_);
}

void StageEquations::write_start(std::span<double> x) const {
  std::ranges::fill(x, 1);
  for (int action = 0; action < actions(); ++action) x[action] = weights_[action] - 1;
}

void StageEquations::write_point(const Strategies& strategies, std::span<double> x) {
  play(strategies);
  for (int player = 0; player < players_; ++player) {
    const double level = x[actions() + player] = expected(player);
    for (int a = first_[player]; a < first_[player + 1]; ++a) {
      x[a] = probabilities_[a] > 0 ? probabilities_[a] : brought(player, a) - level;
    }
  }
}

void StageEquations::read_strategies(std::span<const double> x, double blur,
                                     Strategies& strategies) {
  // Near the path's end, an action that falls this far short has only the blur to thank.
  constexpr double kClearShortfall = 1e-3;
  split(x, blur);
  for (int player = 0; player < players_; ++player) {
    const auto own = part_in(game_->choices[player], state_, strategies[player]);
    for (int a = first_[player]; a < first_[player + 1]; ++a) {
      const bool is_out = blur <= PathFollower::kLeastBlur && shortfalls_[a] > kClearShortfall;
      own[a - first_[player]] = is_out ? 0 : probabilities_[a];
    }
    const double total = std::reduce(own.begin(), own.end());
    for (double& probability : own) probability /= total;
  }
}

void StageEquations::play(const Strategies& strategies) {
  for (int player = 0; player < players_; ++player) {
    std::ranges::copy(part_in(game_->choices[player], state_, strategies[player]),
                      probabilities_.begin() + first_[player]);
  }
  take_expectations();
}

void StageEquations::take_expectations() {
  brought_.assign(static_cast<std::size_t>(players_) * actions(), 0);
  for_each_cell([&](std::size_t cell, const int* picks, const double* chances) {
    for (int player = 0; player < players_; ++player) {
      const double payoff = payoffs_[player * cells_ + cell];
      double* const own = &brought_[player * actions()];
      for (int k = 0; k < players_; ++k) own[picks[k]] += chances[k] * payoff;
    }
  });
}

double StageEquations::expected(int player) const {
  double sum = 0;
  for (int a = first_[player]; a < first_[player + 1]; ++a)
    sum += probabilities_[a] * brought(player, a);
  return sum;
}

double StageEquations::regret(int player) const {
  double best = -detail::kInfinity;
  for (int a = first_[player]; a < first_[player + 1]; ++a)
    best = std::max(best, brought(player, a));
  return best - expected(player);
}

void StageEquations::split(std::span<const double> x, double blur) {
  blur_ = blur;
  for (int a = 0; a < actions(); ++a) {
    const double product = blur * blur * weights_[a];
    const double sum = std::sqrt(x[a] * x[a] + 4 * product);
    const double larger = (sum + std::abs(x[a])) / 2;
    const double smaller = product > 0 ? product / larger : 0;
    probabilities_[a] = x[a] > 0 ? larger : smaller;
    shortfalls_[a] = x[a] > 0 ? smaller : larger;
    by_z_[a] = sum > 0 ? probabilities_[a] / sum : 0;
    by_blur_[a] = sum > 0 ? 2 * blur * weights_[a] / sum : 0;
  }
}

double StageEquations::residual(std::span<const double> x, double blur) {
  split(x, blur);
  take_expectations();
  double squares = 0;
  for (int player = 0; player < players_; ++player) {
    const double level = x[actions() + player];
    double& excess = misses_[actions() + player] = -1;
    for (int a = first_[player]; a < first_[player + 1]; ++a) {
      misses_[a] = (1 - blur * blur) * brought(player, a) + shortfalls_[a] - level;
      const double relative = misses_[a] / (1 + shortfalls_[a] + std::abs(level));
      squares += relative * relative;
      excess += probabilities_[a];
    }
    squares += excess * excess;
  }
  return std::sqrt(squares / static_cast<double>(measured()));
}

/// The slope of what each action brings its player, by each other player's probabilities.
void StageEquations::write_cross_terms() {
  const auto size = static_cast<std::int64_t>(measured());
  matrix_.reshape(size, size);
  std::fill(matrix_.row(0), matrix_.row(size), 0);
  for_each_cell([&](std::size_t cell, const int* picks, const double* /*chances*/) {
    for (int i = 0; i < players_; ++i) {
      for (int k = i + 1; k < players_; ++k) {
        double chance = 1;
        for (int other = 0; other < players_; ++other) {
          if (other != i && other != k) chance *= probabilities_[picks[other]];
        }
        matrix_(picks[i], picks[k]) += chance * payoffs_[i * cells_ + cell];
        matrix_(picks[k], picks[i]) += chance * payoffs_[k * cells_ + cell];
      }
    }
  });
}

int StageEquations::linearize(std::span<double> newton, std::span<double> slope) {
  write_cross_terms();
  const double share = 1 - blur_ * blur_;
  for (int player = 0; player < players_; ++player) {
    const int level = actions() + player;
    slope[level] = 0;
    for (int a = first_[player]; a < first_[player + 1]; ++a) {
      slope[a] = 2 * blur_ * brought(player, a) - by_blur_[a];
      for (int b = 0; b < actions(); ++b) {
        slope[a] -= share * matrix_(a, b) * by_blur_[b];
        matrix_(a, b) *= share * by_z_[b];
      }
      matrix_(a, a) = shortfalls_[a] + probabilities_[a] > 0
                          ? -shortfalls_[a] / (shortfalls_[a] + probabilities_[a])
                          : -1;
      matrix_(a, level) = -1;
      matrix_(level, a) = by_z_[a];
      slope[level] -= by_blur_[a];
    }
  }
  const int sign = lu_.orient(matrix_);
  if (sign == 0) return 0;
  std::ranges::transform(misses_, newton.begin(), std::negate());
  lu_.solve(newton);
  lu_.solve(slope);
  return sign;
}

double StageEquations::differentiate_expected(int player, std::span<double> gradient) const {
  std::ranges::fill(gradient, 0);
  double slope = 0;
  for (int a = 0; a < actions(); ++a) {
    gradient[a] = brought(player, a) * by_z_[a];
    slope += brought(player, a) * by_blur_[a];
  }
  return slope;
}

double typical_size(std::vector<double>& payoffs) {
  double largest = 0;
  for (double& payoff : payoffs) largest = std::max(largest, payoff = std::abs(payoff));
  if (largest < detail::kUnderflow) return 1;
  // What is far below the largest may be only rounding.
  const auto end = std::partition(payoffs.begin(), payoffs.end(),
                                  [&](double size) { return size > 1e-13 * largest; });
  const auto middle = payoffs.begin() + (end - payoffs.begin() - 1) / 2;
  std::nth_element(payoffs.begin(), middle, end);
  return *middle;
}

}  // namespace bellmanite::games

#include "games/game_path.hpp"

#include <cmath>
#include <numeric>

namespace bellmanite::games {

GameEquations::GameEquations(const GameModel& game, const std::vector<double>& discounts,
                             std::vector<StagePayoffs>& payoffs, const Strategies& weights,
                             const PlayerValues& values, detail::Team& team)
    : game_(game),
      discounts_(discounts),
      payoffs_(payoffs),
      team_(team),
      stages_(game.states()),
      first_unknown_{0},
      units_(game.players(), 1),
      lu_(dense::Algebra(&team)) {
  for (StateIndex state = 0; state < game.states(); ++state) {
    first_unknown_.push_back(first_unknown_.back());
    if (game.cells(state).empty()) continue;
    live_.push_back(state);
    stages_[state].enter(game, state, weights);
    first_unknown_.back() += stages_[state].measured();
  }
  detail::require_memory(8.0 * static_cast<double>(measured()) * game.states(), "the homotopy");
  reaches_.reshape(static_cast<std::int64_t>(measured()), game.states());
  origin_.resize(measured());
  for (const std::vector<double>& own : values)
    origin_.insert(origin_.end(), own.begin(), own.end());
  set_payoffs(origin_);
  for (int player = 0; player < game.players(); ++player) {
    scratch_.clear();
    for (const StateIndex state : live_) {
      const std::span<const double> own = stages_[state].payoffs(player);
      scratch_.insert(scratch_.end(), own.begin(), own.end());
    }
    // Differences far below the values may be only their errors.
    const auto [low, high] = std::ranges::minmax(values[player]);
    units_[player] = std::max(typical_size(scratch_), 1e-6 * std::max(-low, high));
    for (double& value : values_part(std::span(origin_), player)) value /= units_[player];
  }
}

std::vector<double> GameEquations::start() const {
  std::vector<double> x = origin_;
  for (const StateIndex state : live_) stages_[state].write_start(own_part(std::span(x), state));
  return x;
}

std::vector<double> GameEquations::point_of(const Strategies& strategies) {
  std::vector<double> x = origin_;
  set_payoffs(x);
  for (const StateIndex state : live_) {
    stages_[state].write_point(strategies, own_part(std::span(x), state));
  }
  return x;
}

void GameEquations::read_strategies(std::span<const double> x, double blur,
                                    Strategies& strategies) {
  for (const StateIndex state : live_) {
    stages_[state].read_strategies(own_part(x, state), blur, strategies);
  }
}

void GameEquations::set_payoffs(std::span<const double> x) {
  for (int player = 0; player < game_.players(); ++player) {
    scratch_.clear();
    for (const double value : values_part(x, player)) scratch_.push_back(value * units_[player]);
    payoffs_[player].set_values(scratch_);
    const double per_unit = 1 / units_[player];
    for (const StateIndex state : live_) {
      const std::span<double> own = stages_[state].payoffs(player);
      payoffs_[player].gather(state, own.data());
      for (double& payoff : own) payoff = (payoff - scratch_[state]) * per_unit;
    }
  }
}

double GameEquations::residual(std::span<const double> x, double blur) {
  constexpr double kAstray = 1e30;
  double largest_value = 0;
  for (const double value : x.subspan(measured())) {
    if (!(std::abs(value) < kAstray)) return detail::kInfinity;
    largest_value = std::max(largest_value, std::abs(value));
  }
  blur_ = blur;
  set_payoffs(x);
  double sum = 0;
  for (const StateIndex state : live_) {
    sum += stages_[state].residual(own_part(x, state), blur);
    for (int player = 0; player < game_.players(); ++player) {
      sum += std::abs(stages_[state].expected(player)) / game_.players();
    }
  }
  // The payoffs are differences of numbers as large as the values.
  return sum / static_cast<double>(live_.size()) / (1 + largest_value / 16);
}

void GameEquations::write_reaches(StateIndex state) {
  const std::span<const PairIndex> cells = game_.cells(state);
  StageEquations& stage = stages_[state];
  std::fill(reach(state, 0), reach(state, stage.first_action(game_.players())), 0);
  stage.for_each_cell([&](std::size_t cell, const int* picks, const double* chances) {
    for (int player = 0; player < game_.players(); ++player) {
      if (chances[player] == 0) continue;
      double* const row = reach(state, picks[player]);
      const double weight = chances[player] * discounts_[player];
      row[state] -= chances[player];
      game_.joint.transitions.for_each(cells[cell], [&](StateIndex next, double probability) {
        row[next] += weight * probability;
      });
    }
  });
}

/// Writes the state's rows of the equations in the values alone. The directions come with the
/// state's own parts for values that stay as they are.
void GameEquations::eliminate(StateIndex state, std::span<double> newton, std::span<double> slope) {
  const StageEquations& stage = stages_[state];
  const std::int64_t states = game_.states();
  scratch_.resize(stage.measured());
  for (int player = 0; player < game_.players(); ++player) {
    const double by_blur = stage.differentiate_expected(player, scratch_);
    for (const auto& [direction, miss] :
         {std::pair(newton, stage.expected(player)), std::pair(slope, by_blur)}) {
      values_part(direction, player)[state] = -std::inner_product(
          scratch_.begin(), scratch_.end(), own_part(direction, state).begin(), miss);
    }
    stage.jacobian().solve_transposed(scratch_);
    double* const row = reduced_.row(player * states + state);
    row[player * states + state] = 0;
    for (int k = 0; k < game_.players(); ++k) {
      for (int a = stage.first_action(k); a < stage.first_action(k + 1); ++a) {
        const double weight =
            (k == player ? stage.probability(a) : 0) - (1 - blur_ * blur_) * scratch_[a];
        const double* const from = reach(state, a);
        double* const to = row + k * states;
        for (std::int64_t next = 0; next < states; ++next) to[next] += weight * from[next];
      }
    }
  }
}

/// Adds what the change in the values does to the state's own unknowns.
void GameEquations::substitute(StateIndex state, std::span<double> direction) {
  const StageEquations& stage = stages_[state];
  scratch_.assign(stage.measured(), 0);
  for (int player = 0; player < game_.players(); ++player) {
    const std::span<const double> change = values_part(direction, player);
    for (int a = stage.first_action(player); a < stage.first_action(player + 1); ++a) {
      scratch_[a] = std::transform_reduce(change.begin(), change.end(), reach(state, a), 0.0);
    }
  }
  stage.jacobian().solve(scratch_);
  const std::span<double> own = own_part(direction, state);
  for (std::size_t i = 0; i < own.size(); ++i) own[i] -= (1 - blur_ * blur_) * scratch_[i];
}

int GameEquations::linearize(std::span<double> newton, std::span<double> slope) {
  const std::int64_t order = std::int64_t{game_.states()} * game_.players();
  // A terminal state keeps its row of the identity, and its value of 0.
  reduced_ = dense::Matrix::identity(order);
  for (const std::span<double> direction : {newton, slope}) std::ranges::fill(direction, 0);
  int sign = 1;
  for (const StateIndex state : live_) {
    sign *= stages_[state].linearize(own_part(newton, state), own_part(slope, state));
    if (sign == 0) return 0;
    write_reaches(state);
    eliminate(state, newton, slope);
    team_.count_work(game_.joint.work(state) + order);
  }
  sign *= lu_.orient(reduced_);
  if (sign == 0) return 0;
  for (const std::span<double> direction : {newton, slope}) {
    lu_.solve(direction.subspan(measured()));
    for (const StateIndex state : live_) substitute(state, direction);
  }
  return sign;
}

}  // namespace bellmanite::games

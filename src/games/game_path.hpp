#pragma once

#include <vector>

#include "games/stage_equations.hpp"
#include "games/stage_games.hpp"

namespace bellmanite::games {

/// By player, and then by state.
using PlayerValues = std::vector<std::vector<double>>;

/// The equations of all states' games at once, with the payoffs Q(s, .) - V(s), and for each state
/// and player one more: that they expect 0. The unknowns are each state's own, and then the values.
///
/// Only the values tie the states together, so a step eliminates each state's unknowns and factors
/// a matrix of order states * players.
class GameEquations final : public Homotopy {
 public:
  /// Each player's unit comes from the payoffs at `values`, which are also where V starts.
  GameEquations(const GameModel& game, const std::vector<double>& discounts,
                std::vector<StagePayoffs>& payoffs, const Strategies& weights,
                const PlayerValues& values, detail::Team& team);

  [[nodiscard]] std::vector<double> start() const;
  [[nodiscard]] std::vector<double> point_of(const Strategies& strategies);
  void read_strategies(std::span<const double> x, double blur, Strategies& strategies);

  [[nodiscard]] std::size_t measured() const override { return first_unknown_.back(); }
  double residual(std::span<const double> x, double blur) override;
  int linearize(std::span<double> newton, std::span<double> slope) override;

 private:
  template <typename Number>
  [[nodiscard]] std::span<Number> own_part(std::span<Number> all, StateIndex state) const {
    return all.subspan(first_unknown_[state], first_unknown_[state + 1] - first_unknown_[state]);
  }
  template <typename Number>
  [[nodiscard]] std::span<Number> values_part(std::span<Number> all, int player) const {
    return all.subspan(measured() + static_cast<std::size_t>(player) * game_.states(),
                       game_.states());
  }
  [[nodiscard]] double* reach(StateIndex state, int action) {
    return reaches_.row(static_cast<std::int64_t>(first_unknown_[state]) + action);
  }
  void set_payoffs(std::span<const double> x);
  void write_reaches(StateIndex state);
  void eliminate(StateIndex state, std::span<double> newton, std::span<double> slope);
  void substitute(StateIndex state, std::span<double> direction);

  const GameModel& game_;
  const std::vector<double>& discounts_;
  std::vector<StagePayoffs>& payoffs_;
  detail::Team& team_;
  /// Those that are not terminal.
  std::vector<StateIndex> live_;
  std::vector<StageEquations> stages_;
  std::vector<std::size_t> first_unknown_;
  std::vector<double> units_;
  /// With the stages' unknowns at 0.
  std::vector<double> origin_;
  double blur_ = 0;
  /// For each action, the slope of what it brings its player by that player's values.
  dense::Matrix reaches_;
  dense::Matrix reduced_;
  OrientedLu lu_;
  std::vector<double> scratch_;
};

}  // namespace bellmanite::games

#pragma once

#include <span>
#include <vector>

#include "games/game_model.hpp"
#include "games/path.hpp"

namespace bellmanite::games {

/// The equilibria of one state's game, blurred by a logarithmic barrier. For each action a of each
/// player i, with probability p, shortfall s and weight w:
///
///     (1 - blur^2) * payoff(a) + s(a) = level(i),    p(a) * s(a) = blur^2 * w(a),    sum p = 1
///
/// The unknowns are z = p - s for each action, which gives both, and then the levels. At a blur of
/// 1 the probabilities are the weights, and at 0 they are an equilibrium. Random weights make the
/// solutions between a smooth path (Harsanyi, 1973).
class StageEquations final : public Homotopy {
 public:
  /// Takes the state's shape and weights. The payoffs are then to be filled in.
  void enter(const GameModel& game, StateIndex state, const Strategies& weights);

  /// By cell.
  std::span<double> payoffs(int player) { return {payoffs_.data() + player * cells_, cells_}; }
  /// The players' actions are numbered in one sequence.
  [[nodiscard]] int first_action(int player) const { return first_[player]; }
  [[nodiscard]] std::size_t measured() const override { return actions() + players_; }

  void write_start(std::span<double> x) const;
  /// The point at a blur of 0 that has these strategies.
  void write_point(const Strategies& strategies, std::span<double> x);
  void read_strategies(std::span<const double> x, double blur, Strategies& strategies);
  /// Sets what each action of each player brings each player.
  void play(const Strategies& strategies);
  /// What a player expects, and how much more their best action would bring.
  [[nodiscard]] double expected(int player) const;
  [[nodiscard]] double regret(int player) const;

  double residual(std::span<const double> x, double blur) override;
  int linearize(std::span<double> newton, std::span<double> slope) override;

  // For the equations of a whole game, after `linearize`.
  [[nodiscard]] const OrientedLu& jacobian() const { return lu_; }
  [[nodiscard]] double probability(int action) const { return probabilities_[action]; }
  /// Writes the gradient of `expected` by x, and returns its slope by the blur.
  double differentiate_expected(int player, std::span<double> gradient) const;

  /// Calls visit(cell, actions, chances), with each player's action in the cell, and the chance
  /// that all other players take theirs.
  template <typename Visit>
  void for_each_cell(const Visit& visit) {
    std::copy(first_.begin(), first_.end() - 1, picks_.begin());
    for (std::size_t cell = 0; cell < cells_; ++cell) {
      double product = 1;
      for (int i = 0; i < players_; ++i) {
        chances_[i] = product;
        product *= probabilities_[picks_[i]];
      }
      product = 1;
      for (int i = players_ - 1; i >= 0; --i) {
        chances_[i] *= product;
        product *= probabilities_[picks_[i]];
      }
      visit(cell, picks_.data(), chances_.data());
      for (int i = players_ - 1; i >= 0 && ++picks_[i] == first_[i + 1]; --i) picks_[i] = first_[i];
    }
  }

 private:
  [[nodiscard]] int actions() const { return first_.back(); }
  [[nodiscard]] double brought(int player, int action) const {
    return brought_[player * actions() + action];
  }
  void split(std::span<const double> x, double blur);
  void take_expectations();
  void write_cross_terms();

  const GameModel* game_ = nullptr;
  StateIndex state_ = 0;
  int players_ = 0;
  std::size_t cells_ = 0;
  double blur_ = 0;
  std::vector<int> first_;
  std::vector<double> payoffs_;
  std::vector<double> weights_;
  std::vector<double> probabilities_;
  std::vector<double> shortfalls_;
  /// The slopes of each probability by its z, and by the blur.
  std::vector<double> by_z_;
  std::vector<double> by_blur_;
  std::vector<double> brought_;
  std::vector<double> misses_;
  std::vector<int> picks_;
  std::vector<double> chances_;
  dense::Matrix matrix_;
  OrientedLu lu_;
};

/// A unit for payoffs that a few huge penalties do not decide. It reorders them.
double typical_size(std::vector<double>& payoffs);

}  // namespace bellmanite::games

#pragma once

#include <memory>
#include <vector>

#include "base/team.hpp"
#include "search/self_play/table.hpp"

namespace bellmanite::search::detail {

/// Rounds of play, each followed by its updates. An exception leaves it after the last whole round
/// or update, and all randomness comes from the seed and their counts, so it can go on exactly.
class SelfPlay {
 public:
  SelfPlay(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings);
  SelfPlay(const SelfPlay&) = delete;
  SelfPlay& operator=(const SelfPlay&) = delete;

  void train(const Budget& budget);
  void transfer(Archive& archive);

  [[nodiscard]] const Game& game() const { return *game_; }
  /// With the defaults filled in.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] std::unique_ptr<Guide> guide(std::int32_t rows) const {
    return design_->guide(brain_, rows);
  }
  [[nodiscard]] std::int64_t steps() const { return replay_.steps(); }
  [[nodiscard]] std::int64_t episodes() const;
  [[nodiscard]] std::vector<CurvePoint> curve() const;

 private:
  /// A part of each batch. They are as many whatever the threads.
  struct Class {
    std::unique_ptr<Coach> coach;
    Lesson lesson;
    std::vector<Floats> gradients;
  };
  /// What makes a point of the curve.
  struct Period {
    Mean returns;
    Mean loss;
    Losses losses;
  };

  void play_round(Team& team, Monitor& monitor);
  [[nodiscard]] std::int64_t updates_due() const;
  void update(Team& team);

  std::shared_ptr<const Game> game_;
  Settings settings_;
  std::unique_ptr<Design> design_;
  Brain brain_;
  MoveReplay replay_;
  Standing standing_;
  /// In each game's episode so far, by player 0.
  std::vector<double> earned_;
  std::vector<Period> periods_;

  std::vector<Table> tables_;
  std::vector<Class> classes_;
  Round round_;
};

}  // namespace bellmanite::search::detail

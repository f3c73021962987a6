#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "bellmanite/search/game.hpp"
#include "search/network_view.hpp"

namespace bellmanite::search::detail {

/// An environment that can only be run. A state is an observation, or its number if it has one,
/// and a move can be made only from the latest. So only MuZero can search in it.
class LiveGame final : public Game {
 public:
  explicit LiveGame(std::shared_ptr<const learn::Environment> environment);

  /// Null for any other game.
  static const LiveGame* behind(const Game& game) { return dynamic_cast<const LiveGame*>(&game); }
  /// Whether it is one, and the environment has truncated its latest episode.
  static bool was_cut_short(const Game& game);
  /// For what has to take a move back.
  static void refuse_if_live(const Game& game);

  void start(std::span<double> state, Random& random) const override;
  void scatter(std::span<double> state, Random& random) const override;
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override;
  Transition advance(std::span<double> state, ActionIndex action, Random& random) const override;
  void observe(std::span<const double> state, std::span<float> inputs) const override;
  [[nodiscard]] bool admits(std::span<const double> state) const override;

 private:
  Transition step(std::span<double> state, ActionIndex action) const;

  std::shared_ptr<const learn::Environment> environment_;
  NetworkView view_;
  mutable std::atomic_flag busy_;
  mutable std::unique_ptr<learn::Run> run_;
  /// Empty unless an episode is going on.
  mutable std::vector<double> latest_;
  mutable std::atomic<bool> cut_short_ = false;
};

}  // namespace bellmanite::search::detail

#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "search/self_play/brain.hpp"

namespace bellmanite::search::detail {

/// Where each game of self-play stands.
struct Standing {
  std::vector<double> states;
  /// The moves of its episode so far. With 0 it is still to be started.
  std::vector<std::int64_t> elapsed;
};

/// For settings whose defaults are filled in.
TreeOptions tree_options_of(const Settings& settings);

/// Some of the games of self-play, whose searches share each batch. For one thread. Nothing that
/// matters is kept from one round to the next, and no game depends on the others at its table.
class Table {
 public:
  Table(const Game& game, const Design& design, const Brain& brain, const Settings& settings,
        std::int32_t first, std::int32_t count);

  /// Makes a move in each of its games, whose entries it writes. `steps` were made before the
  /// round. It asks `goes_on` between batches, and gives up if told to.
  void play(std::int64_t steps, Standing& standing, Round& round,
            const std::function<bool()>& goes_on);

 private:
  void begin_episode(std::span<double> state, Random& random);
  PlayedMove move(Tree& tree, std::span<const float> policy, std::span<double> state,
                  std::int64_t& elapsed);

  const Game& game_;
  const Settings& settings_;
  bool needs_alternation_;
  std::int32_t first_;
  std::unique_ptr<Guide> guide_;
  std::vector<Tree> trees_;
  std::vector<Leaf> leaves_;
  std::vector<ActionIndex> room_;
};

}  // namespace bellmanite::search::detail

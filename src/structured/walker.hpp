#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/random.hpp"
#include "structured/paths.hpp"
#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// Draws steps of a structured model, from many threads. It asks the rules and not their tables,
/// which keep only mean rewards, and it remembers their answers for blocks of neighbouring rows.
class Walker {
 public:
  Walker(const Structure& structure, const Tables& tables);

  /// Makes `state` the next one, and returns the reward. Calls visit(stage, column) on the way.
  double step(StateIndex& state, ActionIndex action, RandomStream& random,
              const auto& visit) const {
    std::int64_t point = entrance_(state, action);
    double reward = 0;
    for (std::size_t stage = 0; stage < passages_.size(); ++stage) {
      const Passage& passage = passages_[stage];
      const std::optional<Draw> drawn = draw(stage, passage.row(point), random.uniform());
      if (!drawn) structure_.refuse_action(state, action);
      visit(stage, drawn->column);
      point = passage.carried(point) + passage.written(drawn->column);
      reward += drawn->reward;
    }
    state = static_cast<StateIndex>(point);
    return reward;
  }

 private:
  /// Each draw's probability is that of it and those before it in its row.
  struct Block {
    std::vector<std::int64_t> starts{0};
    std::vector<Draw> draws;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<std::int64_t, Block> blocks;
    std::size_t draws = 0;
  };
  static constexpr std::size_t kShards = 64;

  [[nodiscard]] std::optional<Draw> draw(std::size_t stage, std::int64_t row, double chance) const;
  [[nodiscard]] Block ask(std::size_t stage, std::int64_t first_row) const;

  const Structure& structure_;
  const Tables& tables_;
  Entrance entrance_;
  std::vector<Passage> passages_;
  /// By stage: a block has 2 to the power of this many rows.
  std::vector<int> block_bits_;
  mutable std::vector<std::array<Shard, kShards>> shards_;
};

}  // namespace bellmanite::detail::structured

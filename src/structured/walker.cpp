#include "structured/walker.hpp"

#include <numeric>

namespace bellmanite::detail::structured {

Walker::Walker(const Structure& structure, const Tables& tables)
    : structure_(structure),
      tables_(tables),
      entrance_(structure),
      shards_(structure.stages.size()) {
  for (std::size_t stage = 0; stage < structure.stages.size(); ++stage) {
    passages_.emplace_back(structure, stage);
    block_bits_.push_back(std::clamp(std::ilogb(2048 / tables.stages[stage].profile.draws), 0, 6));
  }
}

Walker::Block Walker::ask(std::size_t stage, std::int64_t first_row) const {
  const ChainStage& asked = structure_.stages[stage];
  std::vector<std::int64_t> rows(
      std::min(std::int64_t{1} << block_bits_[stage], asked.rows.size() - first_row));
  std::iota(rows.begin(), rows.end(), first_row);
  RuleCaller caller(structure_, asked, &tables_.stages[stage].support_of_rows);
  caller.call(rows);
  Block block;
  while (block.starts.size() <= rows.size()) {
    double sum = 0;
    for (const Draw& draw : caller.next()) {
      block.draws.push_back({sum += draw.probability, draw.reward, draw.column});
    }
    block.starts.push_back(std::ssize(block.draws));
  }
  return block;
}

std::optional<Draw> Walker::draw(std::size_t stage, std::int64_t row, double chance) const {
  // About 200 MB for each stage.
  constexpr std::size_t kMostDrawsInShard = 1 << 17;
  const std::int64_t number = row >> block_bits_[stage];
  const std::int64_t first_row = number << block_bits_[stage];
  Shard& shard = shards_[stage][number % kShards];
  std::unique_lock lock(shard.mutex);
  auto found = shard.blocks.find(number);
  if (found == shard.blocks.end()) {
    // No rule runs under the lock, since a rule may wait for Python's.
    lock.unlock();
    Block block = ask(stage, first_row);
    lock.lock();
    shard.draws += block.draws.size() + block.starts.size();
    if (shard.draws > kMostDrawsInShard) {
      shard.blocks.clear();
      shard.draws = block.draws.size();
    }
    found = shard.blocks.try_emplace(number, std::move(block)).first;
  }
  const Block& block = found->second;
  const auto begin = block.draws.begin() + block.starts[row - first_row];
  const auto end = block.draws.begin() + block.starts[row - first_row + 1];
  if (begin == end) return std::nullopt;
  return *std::ranges::upper_bound(begin, end - 1, chance, {}, &Draw::probability);
}

}  // namespace bellmanite::detail::structured

#include "structured/tables.hpp"

#include <numeric>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "base/refuse.hpp"
#include "bellmanite/errors.hpp"
#include "structured/support.hpp"

namespace bellmanite::detail::structured {
namespace {

constexpr double kForbidden = std::numeric_limits<double>::quiet_NaN();
constexpr double kLargestAutomaticTable = 1e9;

/// Adds up the draws of each column, at the front of the span, and returns those.
std::span<Draw> merged(std::span<Draw> draws) {
  const auto merge_neighbours = [&] {
    std::size_t last = 0;
    for (const Draw& draw : draws.subspan(1)) {
      if (draw.column == draws[last].column) {
        draws[last].probability += draw.probability;
      } else {
        draws[++last] = draw;
      }
    }
    draws = draws.first(last + 1);
  };
  if (draws.size() < 2) return draws;
  merge_neighbours();
  std::ranges::sort(draws, {}, &Draw::column);
  merge_neighbours();
  return draws;
}

StageProfile sample(const Structure& structure, const ChainStage& stage) {
  constexpr std::int64_t kSamples = 128;
  const std::int64_t size = stage.rows.size();
  std::vector<std::int64_t> rows(std::min(size, kSamples));
  RandomStream random(0);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    rows[i] = size <= kSamples ? i : static_cast<std::int64_t>(random.bits() % size);
  }
  RuleCaller caller(structure, stage);
  caller.call(rows);
  double entries = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    try {
      entries += static_cast<double>(merged(caller.next()).size());
    } catch (const InputError&) {
      entries += 1;  // The fault counts only if the row can be reached, which is not yet known.
    }
  }
  StageProfile profile{
      .draws = static_cast<double>(std::max<std::int64_t>(caller.facts.longest, 1)),
      .entries = entries / static_cast<double>(rows.size())};
  profile.bytes =
      static_cast<double>(size) * (stage.writes.empty() ? 8 : 16 + 12 * profile.entries);
  const bool searched = structure.search.guess || structure.search.maximize;
  const Storage storage = stage.declared.storage;
  profile.matrix_free = (searched && &stage == structure.stages.data()) ||
                        storage == Storage::kMatrixFree ||
                        (storage == Storage::kAuto && profile.bytes > kLargestAutomaticTable);
  return profile;
}

void tabulate(const Structure& structure, const ChainStage& stage, StageTable& table, Team& team) {
  const std::int64_t size = stage.rows.size();
  const std::int64_t batch = table.profile.batch();
  const std::int64_t count = (size + batch - 1) / batch;
  std::vector<RuleTable> parts(count);
  std::vector<RuleCaller> callers(team.size(), {structure, stage, &table.support_of_rows});
  std::atomic<std::int64_t> entries = 0;
  team.run(count, [&](std::int64_t index, int thread) {
    std::vector<std::int64_t> rows(std::min(batch, size - index * batch));
    std::iota(rows.begin(), rows.end(), index * batch);
    parts[index].fill(stage, callers[thread], rows);
    // The sample may have missed the long rows.
    require_memory(24.0 * static_cast<double>(entries += std::ssize(parts[index].columns)),
                   "the table of a stage");
  });
  for (const RuleCaller& caller : callers) table.facts += caller.facts;
  table.profile.entries =
      stage.writes.empty() ? 1 : static_cast<double>(entries) / static_cast<double>(size);

  RuleTable& whole = table.rule;
  const auto reserve = [](auto& vector, std::int64_t length) {
    vector.reserve(length);
    prefer_huge_pages(vector.data(), length * sizeof vector[0]);
  };
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  reserve(whole.rewards, size);
  reserve(whole.columns, entries);
  reserve(whole.probabilities, entries);
  if (!stage.writes.empty()) reserve(whole.starts, size + 1);
  for (RuleTable& part : parts) {
    for (std::int64_t& start : part.starts) start += std::ssize(whole.columns);
    if (!whole.starts.empty()) whole.starts.pop_back();
    append(whole.starts, part.starts);
    append(whole.rewards, part.rewards);
    append(whole.columns, part.columns);
    append(whole.probabilities, part.probabilities);
    team.count_work(std::ssize(part.columns) + batch);
    part = {};
  }
}

}  // namespace

void RuleTable::fill(const ChainStage& stage, RuleCaller& caller,
                     std::span<const std::int64_t> rows) {
  const bool writes = !stage.writes.empty();
  caller.call(rows);
  rewards.resize(rows.size());
  starts.assign(writes ? rows.size() + 1 : 0, 0);
  columns.clear();
  probabilities.clear();
  if (!writes && caller.take_certain_rewards(rewards)) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<Draw> draws = caller.next();
    double mean = draws.empty() ? kForbidden : 0;
    for (const Draw& draw : draws) mean += draw.probability * draw.reward;
    rewards[i] = mean;
    if (!writes) continue;
    for (const Draw& draw : merged(draws)) {
      columns.push_back(draw.column);
      probabilities.push_back(draw.probability);
    }
    starts[i + 1] = std::ssize(columns);
  }
}

std::int64_t StageProfile::batch() const {
  // Enough to hide the cost of a call into NumPy, and few enough for its arrays to stay in the
  // cache.
  constexpr double kDrawsInBatch = 32768;
  return static_cast<std::int64_t>(std::clamp(kDrawsInBatch / draws, 1.0, 8192.0));
}

double Tables::bytes() const {
  double sum = 0;
  for (const StageTable& stage : stages) sum += stage.profile.matrix_free ? 0 : stage.profile.bytes;
  return sum;
}

Tables sample_tables(const Structure& structure) {
  Tables tables;
  for (const ChainStage& stage : structure.stages) {
    tables.stages.emplace_back().profile = sample(structure, stage);
  }
  return tables;
}

std::shared_ptr<const Tables> kept_tables(const Structure& structure) {
  const std::scoped_lock lock(structure.mutex);
  return structure.tables;
}

std::shared_ptr<const Tables> make_tables(const Structure& structure, Tables sampled, Team& team) {
  require_memory(2 * sampled.bytes(), "tabulating the stages");
  for (std::size_t index = 0; index < structure.stages.size(); ++index) {
    StageTable& table = sampled.stages[index];
    if (index > 0)
      table.support = support_after(structure, index - 1, sampled.stages[index - 1], team);
    table.support_of_rows = narrowed(structure, table.support, structure.stages[index].reads);
    if (!table.profile.matrix_free) tabulate(structure, structure.stages[index], table, team);
  }
  // No rule runs under the lock, since a rule may wait for Python's.
  const std::scoped_lock lock(structure.mutex);
  if (!structure.tables) structure.tables = std::make_shared<Tables>(std::move(sampled));
  return structure.tables;
}

void check_direction(const Structure& structure, const ChainStage& stage, const RuleFacts& facts,
                     bool minimize) {
  const std::int64_t row = minimize ? facts.minus_infinity : facts.plus_infinity;
  if (row == INT64_MAX) return;
  refuse("{}: reward is {}inf, which forbids an action only when {}", structure.place(stage, row),
         minimize ? "-" : "", minimize ? "maximising" : "minimising");
}

}  // namespace bellmanite::detail::structured

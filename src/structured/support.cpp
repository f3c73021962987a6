#include "structured/support.hpp"

#include <cmath>

namespace bellmanite::detail::structured {
namespace {

constexpr double kMostCombinations = 1 << 25;
constexpr double kMostWork = 1 << 26;

Support nothing_reached(const Structure& structure, const Versions& versions) {
  const Axes axes = structure.axes(versions);
  return {versions, axes, std::vector<char>(axes.size()), 0};
}

void mark(Support& support, std::int64_t index) {
  support.count += 1 - std::exchange(support.reached[index], 1);
}

/// Drops the versions that can take any value, whatever the others are.
Support without_free_versions(const Structure& structure, Support support) {
  for (const Version version : Versions(support.versions)) {
    if (support.count == 0 || support.count % structure.sizes[version] != 0) continue;
    Support rest = narrowed(structure, support, without(support.versions, {version}));
    if (rest.count * structure.sizes[version] == support.count) support = std::move(rest);
  }
  return support;
}

/// Nothing if it would cost too much.
std::optional<Support> follow(const Structure& structure, const ChainStage& stage,
                              const StageTable& table, const Support& before,
                              const Versions& wanted, Team& team) {
  const Versions kept = both(either(either(before.versions, stage.reads), stage.writes), wanted);
  const Axes free = structure.axes(without(stage.reads, before.versions));
  const double work = static_cast<double>(before.count) * static_cast<double>(free.size()) *
                      (1 + table.profile.entries);
  // Going once through the stage's own table costs less than making it did.
  const bool affordable =
      work <= kMostWork || before.versions == both(before.versions, stage.reads);
  if (!affordable || structure.volume(kept) > kMostCombinations) return std::nullopt;

  Support after = nothing_reached(structure, kept);
  const Projection before_to_row(before.axes, stage.rows);
  const Projection before_to_after(before.axes, after.axes);
  const Projection free_to_row(free, stage.rows);
  const Projection free_to_after(free, after.axes);
  const Projection column_to_after(stage.columns, after.axes);
  const RuleTable& rule = table.rule;
  for_each_reached(before, [&](std::int64_t known) {
    const std::int64_t first_row = before_to_row(known);
    const std::int64_t first_index = before_to_after(known);
    for (std::int64_t other = 0; other < free.size() && after.count < after.axes.size(); ++other) {
      team.count_work(16);
      const std::int64_t row = first_row + free_to_row(other);
      if (std::isnan(rule.rewards[row])) continue;
      const std::int64_t index = first_index + free_to_after(other);
      if (rule.starts.empty()) {
        mark(after, index);
        continue;
      }
      for (std::int64_t entry = rule.starts[row]; entry < rule.starts[row + 1]; ++entry) {
        mark(after, index + column_to_after(rule.columns[entry]));
      }
    }
  });
  return without_free_versions(structure, std::move(after));
}

}  // namespace

Support narrowed(const Structure& structure, const Support& support, const Versions& kept) {
  Support found = nothing_reached(structure, both(support.versions, kept));
  const Projection project(support.axes, found.axes);
  for_each_reached(support, [&](std::int64_t index) { mark(found, project(index)); });
  return found;
}

Support support_after(const Structure& structure, std::size_t index, const StageTable& table,
                      Team& team) {
  const ChainStage& stage = structure.stages[index];
  Versions read_later;
  for (std::size_t later = index + 1; later < structure.stages.size(); ++later) {
    read_later = either(read_later, structure.stages[later].reads);
  }
  read_later = both(read_later, stage.after);
  const Versions touched = either(stage.reads, stage.writes);
  if (both(either(table.support.versions, touched), read_later).empty()) return {};
  if (table.is_stored()) {
    // From the most that can be known to the least.
    for (const Support* before : {&table.support, &table.support_of_rows}) {
      for (const Versions* wanted : {&stage.after, &std::as_const(read_later)}) {
        if (auto found = follow(structure, stage, table, *before, *wanted, team)) {
          return std::move(*found);
        }
      }
    }
  }
  return narrowed(structure, table.support, stage.after);
}

}  // namespace bellmanite::detail::structured

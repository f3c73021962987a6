#include "structured/digest.hpp"

#include "base/random.hpp"

namespace bellmanite::detail::structured {
namespace {

Digest digest_of(const RuleTable& table) {
  return Digest().add(table.rewards, table.starts, table.columns, table.probabilities);
}

/// Asks about one row from each `spacing` of them.
Digest digest_by_asking(const Structure& structure, const ChainStage& stage, const StageTable& held,
                        std::int64_t spacing, Team& team) {
  const auto of_batch = [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> rows;
    for (std::int64_t i = begin; i < end; ++i) {
      rows.push_back(i * spacing + static_cast<std::int64_t>(RandomStream(i).bits() % spacing));
    }
    RuleCaller caller(structure, stage, &held.support_of_rows);
    RuleTable table;
    table.fill(stage, caller, rows);
    return digest_of(table);
  };
  return team.sum(stage.rows.size() / spacing, held.profile.batch(), of_batch);
}

}  // namespace

Digest digest_of(const Structure& structure, const Tables& tables, Team& team) {
  const std::int64_t rows_sampled = std::max(1 << 22, structure.num_states());
  Digest digest;
  digest.add(structure.sizes, structure.state_versions, structure.choice_versions,
             structure.variable_of);
  for (const Axes::Axis& axis : structure.next_states.list()) digest.add(axis.version);
  for (std::size_t index = 0; index < structure.stages.size(); ++index) {
    const ChainStage& stage = structure.stages[index];
    const StageTable& held = tables.stages[index];
    digest.add(stage.read_as, stage.written_as);
    const bool searched = index == 0 && structure.search.maximize;
    const std::int64_t spacing =
        searched ? std::max<std::int64_t>(stage.rows.size() / rows_sampled, 1) : 1;
    digest += held.is_stored() ? digest_of(held.rule)
                               : digest_by_asking(structure, stage, held, spacing, team);
  }
  return digest;
}

}  // namespace bellmanite::detail::structured

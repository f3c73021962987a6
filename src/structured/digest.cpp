#include "structured/digest.hpp"

#include <numeric>

namespace bellmanite::detail::structured {
namespace {

Digest digest_of(const RuleTable& table) {
  return Digest().add(table.rewards, table.starts, table.columns, table.probabilities);
}

Digest digest_by_asking(const Structure& structure, const ChainStage& stage, const StageTable& held,
                        Team& team) {
  const auto of_batch = [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    RuleCaller caller(structure, stage, &held.support_of_rows);
    RuleTable table;
    table.fill(stage, caller, rows);
    return digest_of(table);
  };
  return team.sum(stage.rows.size(), held.profile.batch(), of_batch);
}

}  // namespace

Digest digest_of(const Structure& structure, const Tables& tables, Team& team) {
  Digest digest;
  digest.add(structure.sizes, structure.state_versions, structure.choice_versions,
             structure.variable_of);
  for (const Axes::Axis& axis : structure.next_states.list()) digest.add(axis.version);
  for (std::size_t index = 0; index < structure.stages.size(); ++index) {
    const ChainStage& stage = structure.stages[index];
    const StageTable& held = tables.stages[index];
    digest.add(stage.read_as, stage.written_as);
    if (index == 0 && structure.search.fingerprint) {
      digest.add(*structure.search.fingerprint);
    } else {
      digest +=
          held.is_stored() ? digest_of(held.rule) : digest_by_asking(structure, stage, held, team);
    }
  }
  return digest;
}

}  // namespace bellmanite::detail::structured

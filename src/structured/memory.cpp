#include "structured/memory.hpp"

#include <fmt/format.h>

#include "base/buffer.hpp"

namespace bellmanite::detail::structured {

MemoryEstimate estimate_memory(const Structure& structure, const Tables& tables, const Plan& plan) {
  // The operator's two vectors and two policies; the solution's three and one; BiCGSTAB's four.
  constexpr double kBytesForState = 24 + 28 + 32;
  double row = 1;
  for (const StageTable& table : tables.stages) row *= table.profile.entries;
  const double states = structure.num_states();
  return {.tables = tables.bytes(),
          .workspace = plan.workspace_bytes(),
          .vectors = kBytesForState * states,
          .flat = states * structure.num_actions() * (16 + 12 * std::min(row, states))};
}

std::shared_ptr<const Tables> tables_if_they_fit(const Structure& structure, double further,
                                                 Team& team) {
  const auto require = [&](const Tables& tables) {
    const MemoryEstimate need = estimate_memory(structure, tables, make_plan(structure, tables));
    const std::string purpose = fmt::format(
        "a solve, with {:.1f} GB for its {} states, {:.1f} GB for the stages' tables and {:.1f} GB "
        "between the stages,",
        (need.vectors + further) / 1e9, structure.num_states(), need.tables / 1e9,
        need.workspace / 1e9);
    require_memory(need.total() + further, purpose.c_str());
  };
  std::shared_ptr<const Tables> tables = kept_tables(structure);
  if (!tables) {
    Tables sampled = sample_tables(structure);
    require(sampled);
    return make_tables(structure, std::move(sampled), team);
  }
  require(*tables);
  return tables;
}

}  // namespace bellmanite::detail::structured

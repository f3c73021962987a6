#pragma once

#include <memory>
#include <vector>

#include "base/team.hpp"
#include "structured/draws.hpp"

namespace bellmanite::detail::structured {

/// The sparse matrix of a rule over the variables that it touches, with its mean rewards.
struct RuleTable {
  /// NaN in a row that is forbidden, or cannot be reached.
  std::vector<double> rewards;
  /// These three are empty if the stage writes nothing: each row then has column 0 for certain.
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> probabilities;

  /// Makes it the table of these rows, in their order.
  void fill(const ChainStage& stage, RuleCaller& caller, std::span<const std::int64_t> rows);
};

/// How large a stage is, and how it is held.
struct StageProfile {
  /// Means over its rows: the outcomes of the rule, and the distinct ones.
  double draws = 1;
  double entries = 1;
  /// What its table takes, or would.
  double bytes = 0;
  bool matrix_free = false;

  /// How many rows to ask the rule about at once.
  [[nodiscard]] std::int64_t batch() const;
};

struct StageTable {
  StageProfile profile;
  /// As the stage begins, and the same over its reads alone.
  Support support;
  Support support_of_rows;
  /// Both are empty if the stage is matrix-free, or has only been sampled.
  RuleTable rule;
  RuleFacts facts;

  [[nodiscard]] bool is_stored() const { return !rule.rewards.empty(); }
};

struct Tables {
  std::vector<StageTable> stages;

  /// What the stored ones take, or will.
  [[nodiscard]] double bytes() const;
};

/// Only the profiles, from a few rows of each rule.
Tables sample_tables(const Structure& structure);

/// Those that the structure has kept, if any.
std::shared_ptr<const Tables> kept_tables(const Structure& structure);
/// Fills in the sampled tables, which the structure then keeps.
std::shared_ptr<const Tables> make_tables(const Structure& structure, Tables sampled, Team& team);

/// Refuses an infinite reward that would be infinitely good in this direction.
void check_direction(const Structure& structure, const ChainStage& stage, const RuleFacts& facts,
                     bool minimize);

}  // namespace bellmanite::detail::structured

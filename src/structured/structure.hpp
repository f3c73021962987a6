#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bellmanite/structured_model.hpp"
#include "structured/axes.hpp"

namespace bellmanite::detail::structured {

struct Tables;

/// A stage in terms of versions. An assignment is none: it only gives a version another name.
struct ChainStage {
  Stage declared;
  BatchRule rule;
  /// One for each variable that is declared.
  std::vector<Version> read_as;
  std::vector<Version> written_as;

  Versions reads;
  /// Without those that nothing reads later.
  Versions writes;
  /// What is still needed when it begins, and when it ends. The first needs all states and choices.
  Versions before;
  Versions after;

  /// A row is a combination of the reads, and a column one of the writes.
  Axes rows;
  Axes columns;
};

/// What a StructuredModel holds. It has at least one stage.
struct Structure {
  explicit Structure(const StructuredBuilder& builder);

  [[nodiscard]] Axes axes(std::span<const Version> versions) const { return {versions, sizes}; }
  /// The number of combinations, which may be too many to number.
  [[nodiscard]] double volume(const Versions& versions) const;
  [[nodiscard]] const VariableInfo& info(Version version) const {
    return variables[variable_of[version]];
  }
  [[nodiscard]] StateIndex num_states() const { return static_cast<StateIndex>(states.size()); }
  [[nodiscard]] ActionIndex num_actions() const { return static_cast<ActionIndex>(actions.size()); }

  [[nodiscard]] std::vector<double> values_at(const Axes& of, std::int64_t index) const;
  /// The reverse. `noun` is for messages.
  [[nodiscard]] std::int64_t index_of(const Axes& of, const std::vector<double>& values,
                                      const char* noun) const;
  /// "stock=3, order=2".
  [[nodiscard]] std::string text(const Axes& of, std::int64_t index) const;
  /// "state (stock=3)", and "state (stock=3), action (order=2)".
  [[nodiscard]] std::string place(std::int64_t state) const;
  [[nodiscard]] std::string place(std::int64_t state, std::int64_t action) const;
  /// "stage sales, at stock=3".
  [[nodiscard]] std::string place(const ChainStage& stage, std::int64_t row) const;
  /// For a state with no action that is allowed, and for a policy that takes one that is not.
  [[noreturn]] void refuse_state(StateIndex state) const;
  [[noreturn]] void refuse_action(StateIndex state, ActionIndex action) const;
  /// Refuses a policy that is not `blocks` times an action for each state.
  void check_policy(std::span<const ActionIndex> policy, std::int64_t blocks = 1) const;

  std::vector<VariableInfo> variables;
  /// By version.
  std::vector<std::int32_t> variable_of;
  std::vector<std::int32_t> sizes;

  Versions state_versions;
  Versions choice_versions;
  Axes states;
  Axes actions;
  /// The state variables after the last stage. Two of them may have the same version.
  Axes next_states;
  std::vector<ChainStage> stages;
  std::optional<StateIndex> start;
  Search search;

  /// See tables_of.
  mutable std::mutex mutex;
  mutable std::shared_ptr<const Tables> tables;

 private:
  /// Returns the version that each variable ends with.
  std::vector<Version> follow_links(const StructuredBuilder& builder);
  Version new_version(std::int32_t variable);
  void sort_versions(std::vector<Version>& ends);
  void find_what_is_needed(Versions needed);
};

}  // namespace bellmanite::detail::structured

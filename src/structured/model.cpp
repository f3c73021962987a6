// What a StructuredModel tells of itself.

#include "structured/memory.hpp"

namespace bellmanite {

using namespace detail::structured;

std::span<const VariableInfo> StructuredModel::variables() const { return structure_->variables; }

std::vector<std::string> StructuredModel::stage_names() const {
  std::vector<std::string> names;
  for (const ChainStage& stage : structure_->stages) {
    if (!stage.declared.name.empty()) names.push_back(stage.declared.name);
  }
  return names;
}

StateIndex StructuredModel::num_states() const { return structure_->num_states(); }
ActionIndex StructuredModel::num_actions() const { return structure_->num_actions(); }
std::optional<StateIndex> StructuredModel::start() const { return structure_->start; }

StateIndex StructuredModel::state_index(const std::vector<double>& values) const {
  return static_cast<StateIndex>(structure_->index_of(structure_->states, values, "state"));
}

ActionIndex StructuredModel::action_index(const std::vector<double>& values) const {
  return static_cast<ActionIndex>(structure_->index_of(structure_->actions, values, "action"));
}

std::vector<double> StructuredModel::state_at(StateIndex state) const {
  return structure_->values_at(structure_->states, state);
}

std::vector<double> StructuredModel::action_at(ActionIndex action) const {
  return structure_->values_at(structure_->actions, action);
}

MemoryEstimate StructuredModel::memory_estimate() const {
  const Tables sampled = sample_tables(*structure_);
  return estimate_memory(*structure_, sampled, make_plan(*structure_, sampled));
}

}  // namespace bellmanite

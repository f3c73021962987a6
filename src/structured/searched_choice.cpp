#include "structured/searched_choice.hpp"

#include "base/refuse.hpp"
#include "structured/row_sums.hpp"

namespace bellmanite::detail::structured {

Offsets SearchedChoice::offsets_of(StateIndex state, ActionIndex action) const {
  if (state < 0 || state >= plan_.states.size() || action < 0 || action >= plan_.actions.size()) {
    refuse("a search asks about state {}, action {}, which the model does not have", state, action);
  }
  Offsets found = plan_.states.at(state);
  found.add(plan_.actions.at(action), 1);
  return found;
}

void SearchedChoice::q(std::span<const StateIndex> states, std::span<const ActionIndex> actions,
                       std::span<double> out) const {
  if (states.size() != actions.size() || states.size() != out.size()) {
    refuse("a search needs as many states as actions and values");
  }
  std::vector<std::int64_t> rows(states.size());
  std::vector<const double*> inputs(states.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Offsets at = offsets_of(states[i], actions[i]);
    rows[i] = at.row;
    inputs[i] = input_ + at.in;
  }
  const ChainStage& stage = structure_.stages.front();
  RuleCaller caller(structure_, stage);
  RuleTable table;
  table.fill(stage, caller, rows);
  check_direction(structure_, stage, caller.facts, sign_ < 0);
  sum_rows(
      table, sign_, 1, std::ssize(rows), std::identity(), [&](std::int64_t i) { return inputs[i]; },
      [&](std::int64_t i, double q) { out[i] = std::isnan(q) ? -kInfinity : q; });
}

std::span<const double> SearchedChoice::continuation(StateIndex state) const {
  const Loop& actions = plan_.actions.inner();
  const bool side_by_side =
      plan_.actions.size() == 1 || (actions.count == plan_.actions.size() && actions.step.in == 1);
  if (!side_by_side || !structure_.stages.front().writes.empty()) return {};
  return {input_ + offsets_of(state, 0).in, static_cast<std::size_t>(plan_.actions.size())};
}

void SearchedChoice::parallel_for(std::int64_t count,
                                  const std::function<void(std::int64_t)>& task) const {
  team_.run(count, [&](std::int64_t index, int /*thread*/) { task(index); });
}

}  // namespace bellmanite::detail::structured

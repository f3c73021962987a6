// The questions that a structured model's solution answers.

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "bellmanite/structured.hpp"
#include "solvers/decisions.hpp"
#include "structured/criterion.hpp"
#include "structured/paths.hpp"

namespace bellmanite {

using namespace detail;
using structured::Paths;

std::optional<double> StructuredSolution::initial_value() const {
  return model.start() ? std::optional(values[*model.start()]) : std::nullopt;
}

double StructuredSolution::value(const std::vector<double>& state, std::int64_t step) const {
  return value_at(*this, model.state_index(state), step);
}

std::vector<double> StructuredSolution::action(const std::vector<double>& state,
                                               std::int64_t step) const {
  check_step(*this, step, true);
  const std::int64_t block = values_by_step.empty() ? 0 : step * model.num_states();
  return model.action_at(policy[block + model.state_index(state)]);
}

Explanation StructuredSolution::explain(const std::vector<double>& state, std::int64_t step) const {
  return explain_at(model.state_index(state), step);
}

Explanation StructuredSolution::explain_at(StateIndex state, std::int64_t step) const {
  if (state < 0 || state >= model.num_states()) refuse("there is no state {}", state);
  check_step(*this, step, true);
  const double discount = structured::discount_of(criterion);
  const double charge = std::holds_alternative<Average>(criterion) ? values[state] : 0;
  const std::span<const double> later = values_after(*this, step);
  require_memory(200.0 * model.num_actions(), "explaining every action");
  std::vector<Paths::Pair> pairs(model.num_actions());
  for (ActionIndex action = 0; action < model.num_actions(); ++action)
    pairs[action] = {state, action};
  Paths paths(model.structure());
  const std::vector<Paths::Row> rows = paths.rows(pairs);

  std::vector<Appraisal> appraisals;
  for (ActionIndex action = 0; action < model.num_actions(); ++action) {
    if (rows[action].empty()) continue;
    Appraisal& found = appraisals.emplace_back();
    found.action.action = action;
    double magnitude = paths.cancelled();
    for (const auto& [next, probability, paid] : rows[action]) {
      const double future = discount * later[next] - charge;
      const double contribution = probability * (paid + future);
      found.action.outcomes.push_back({next, probability, paid, future, contribution});
      found.action.q += contribution;
      magnitude += probability * (std::abs(paid) + std::abs(future) + std::abs(charge));
      found.doubt += probability * discount * error_after(*this, step, next);
    }
    const double summing = static_cast<double>(rows[action].size()) * kRoundoff;
    found.doubt += 2 * (paths.relative_error() + summing) * (magnitude + found.doubt);
  }
  return {state, value_at(*this, state, step), best_first(std::move(appraisals), minimize)};
}

}  // namespace bellmanite

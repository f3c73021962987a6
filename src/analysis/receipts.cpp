#include "bellmanite/receipts.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace bellmanite {
namespace {

void list(Explanation::Action& action, std::int32_t most_outcomes, Receipts& out) {
  const auto count = static_cast<std::int32_t>(action.outcomes.size());
  const std::int32_t listed = std::min(count, most_outcomes);
  out.action.push_back(action.action);
  out.q.push_back(action.q);
  out.gap.push_back(action.gap);
  out.optimal.push_back(static_cast<std::int32_t>(action.optimal));
  out.outcomes_in_all.push_back(count);
  out.outcomes_listed.push_back(listed);
  std::ranges::partial_sort(action.outcomes, action.outcomes.begin() + listed, {},
                            [](const Explanation::Outcome& outcome) {
                              return std::pair(-outcome.probability, outcome.next_state);
                            });
  for (const Explanation::Outcome& outcome : std::span(action.outcomes).first(listed)) {
    out.next_state.push_back(outcome.next_state);
    out.probability.push_back(outcome.probability);
    out.reward.push_back(outcome.reward);
    out.future.push_back(outcome.future);
  }
}

}  // namespace

Receipts receipts(const Solution& solution, StateIndex begin, StateIndex end,
                  const ReceiptLimits& limits, std::int64_t step) {
  if (std::min({limits.actions, limits.itemised_actions, limits.outcomes}) < 0)
    detail::refuse("the limits of a receipt must be 0 or more");
  Receipts found;
  for (StateIndex state = begin; state < end; ++state) {
    std::vector<Explanation::Action> actions = solution.explain_at(state, step).actions;
    const auto count = static_cast<std::int32_t>(actions.size());
    found.actions_in_all.push_back(count);
    found.actions_listed.push_back(std::min(count, limits.actions));
    for (std::int32_t rank = 0; rank < found.actions_listed.back(); ++rank)
      list(actions[rank], rank < limits.itemised_actions ? limits.outcomes : 0, found);
  }
  return found;
}

}  // namespace bellmanite

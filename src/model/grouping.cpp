#include "model/grouping.hpp"

#include <algorithm>
#include <numeric>

#include "base/refuse.hpp"

namespace bellmanite::detail {

void set_labels(std::int64_t num_states, const ModelOptions& options, Model& model) {
  if (num_states < 1) refuse("the model has no states");
  if (num_states > INT32_MAX) refuse("the model has {} states; the limit is 2^31 - 1", num_states);
  require_memory(64.0 * static_cast<double>(num_states), "a model with that many states");
  const bool labelled = options.state_labels.size() > 0;
  if (labelled && options.state_labels.size() != num_states) {
    refuse("there are {} state labels for {} states", options.state_labels.size(), num_states);
  }
  model.states =
      labelled ? options.state_labels : Labels::range(static_cast<StateIndex>(num_states));
  model.actions = options.action_labels;
}

std::vector<std::int64_t> order_by_state_and_action(IntegerView states, IntegerView actions,
                                                    Team& team, Model& model) {
  const std::int64_t action_limit = model.actions.size() > 0 ? model.actions.size() : INT32_MAX;
  std::int64_t largest_action = -1;
  std::vector<std::int64_t> ends(std::int64_t{model.num_states()} + 1);
  for (std::int64_t item = 0; item < states.size(); ++item) {
    if (states[item] < 0 || states[item] >= model.num_states()) {
      refuse("state {} is not among the {} states", states[item], model.num_states());
    }
    if (actions[item] < 0 || actions[item] >= action_limit) {
      refuse("{}: action index {} is not from 0 to {}", model.place(states[item]), actions[item],
             action_limit - 1);
    }
    largest_action = std::max(largest_action, actions[item]);
    ++ends[states[item] + 1];
    team.count_work(1);
  }
  if (model.actions.size() == 0) {
    model.actions = Labels::range(static_cast<ActionIndex>(largest_action + 1));
  }

  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::int64_t> order = result_vector<std::int64_t>(states.size());
  for (std::int64_t item = 0; item < states.size(); ++item) {
    order[ends[states[item]]++] = item;
    team.count_work(1);
  }
  const auto key = [&](std::int64_t item) { return std::pair(actions[item], item); };
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    const std::span items(order.begin() + (state == 0 ? 0 : ends[state - 1]),
                          order.begin() + ends[state]);
    if (!std::ranges::is_sorted(items, {}, key)) std::ranges::sort(items, {}, key);
    team.count_work(std::ssize(items));
  }
  return order;
}

}  // namespace bellmanite::detail

// From the names that a file gives its choices to the model's actions.

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/buffer.hpp"
#include "formats/choices.hpp"
#include "formats/names.hpp"

namespace bellmanite::detail {
namespace {

void number_from_zero(Choices& choices) {
  choices.actions = result_vector<ActionIndex>(choices.num_choices());
  for (StateIndex state = 0; state < choices.num_states(); ++state) {
    std::iota(choices.actions.begin() + choices.first_choice[state],
              choices.actions.begin() + choices.first_choice[state + 1], 0);
  }
}

/// Gives each of a state's choices a name of its own, and returns the names in use.
std::vector<std::string> tell_apart(Choices& choices) {
  struct Use {
    StateIndex last_state = -1;
    std::size_t times = 0;
    std::vector<ActionIndex> action_by_time;
  };
  std::vector<Use> uses(choices.action_names.size());
  std::vector<std::string> names;
  std::unordered_map<std::string, ActionIndex> known;
  for (StateIndex state = 0; state < choices.num_states(); ++state) {
    for (auto at = choices.first_choice[state]; at < choices.first_choice[state + 1]; ++at) {
      Use& use = uses[choices.actions[at]];
      use.times = std::exchange(use.last_state, state) == state ? use.times + 1 : 1;
      if (use.times > use.action_by_time.size()) {
        std::string name = choices.action_names[choices.actions[at]];
        if (name.empty() || use.times > 1) name.append("#").append(std::to_string(use.times));
        const auto [entry, is_new] = known.emplace(name, static_cast<ActionIndex>(names.size()));
        if (is_new) names.push_back(std::move(name));
        use.action_by_time.push_back(entry->second);
      }
      choices.actions[at] = use.action_by_time[use.times - 1];
    }
  }
  return names;
}

/// An order of the actions that keeps every state's choices as they are, as far as there is one.
/// Ties then go to the first choice in the file, and the model need not move any row.
std::vector<ActionIndex> order_of_choices(const Choices& choices, ActionIndex count) {
  std::vector<std::set<ActionIndex>> later(count);
  std::vector<ActionIndex> last_follower(count, -1);
  std::vector<std::int32_t> waits_for(count);
  for (StateIndex state = 0; state < choices.num_states(); ++state) {
    for (auto at = choices.first_choice[state] + 1; at < choices.first_choice[state + 1]; ++at) {
      const ActionIndex before = choices.actions[at - 1];
      const ActionIndex action = choices.actions[at];
      if (std::exchange(last_follower[before], action) == action) continue;
      if (later[before].insert(action).second) ++waits_for[action];
    }
  }
  std::set<std::pair<bool, ActionIndex>> left;
  for (ActionIndex action = 0; action < count; ++action)
    left.emplace(waits_for[action] > 0, action);
  std::vector<ActionIndex> order;
  while (!left.empty()) {
    order.push_back(left.extract(left.begin()).value().second);
    for (const ActionIndex action : later[order.back()]) {
      if (--waits_for[action] == 0 && left.erase({true, action}) > 0) left.emplace(false, action);
    }
  }
  return order;
}

}  // namespace

void label_actions(Choices& choices) {
  const bool is_final = choices.options.action_labels.size() > 0;
  if (choices.actions.empty()) return number_from_zero(choices);
  if (is_final) return;
  if (std::ranges::all_of(choices.actions,
                          [&](std::int32_t code) { return choices.action_names[code].empty(); })) {
    return number_from_zero(choices);
  }
  std::vector<Label> labels = labels_of(tell_apart(choices));
  const auto count = static_cast<ActionIndex>(labels.size());
  std::vector<ActionIndex> order(count);
  if (std::holds_alternative<std::int64_t>(labels[0].value())) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](ActionIndex action) {
      return std::get<std::int64_t>(labels[action].value());
    });
  } else {
    order = order_of_choices(choices, count);
  }
  std::vector<Label> ordered;
  std::vector<ActionIndex> position(count);
  for (const ActionIndex action : order) {
    position[action] = static_cast<ActionIndex>(ordered.size());
    ordered.push_back(std::move(labels[action]));
  }
  if (!std::ranges::is_sorted(order)) {
    for (ActionIndex& action : choices.actions) action = position[action];
  }
  choices.options.action_labels = Labels(std::move(ordered));
}

}  // namespace bellmanite::detail

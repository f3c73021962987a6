#include "learn/option_set.hpp"

#include <set>

namespace bellmanite::learn::detail {

OptionSet::OptionSet(std::span<const Option> options, bool primitives, const Pairs& pairs)
    : pairs_(pairs), options_(options.begin(), options.end()), primitives_(primitives) {
  const StateIndex states = pairs.num_states();
  std::set<std::string_view> names;
  for (Option& option : options_) {
    const std::string& name = option.name;
    if (!names.insert(name).second) refuse("two options are named '{}'", name);
    if (std::ssize(option.policy) != states) {
      refuse("option '{}': its policy has {} actions for {} states", name, option.policy.size(),
             states);
    }
    for (StateIndex state = 0; state < states; ++state) {
      const ActionIndex action = option.policy[state];
      if (action < kNoAction || action >= pairs.num_actions()) {
        refuse("option '{}', {}: there is no action {}", name, pairs.place(state), action);
      }
    }
    std::vector<bool>& starts = starts_.emplace_back(states);
    for (const StateIndex state : option.initiation) {
      if (state < 0 || state >= states) refuse("option '{}': there is no state {}", name, state);
      if (!pairs.ends_in(state) && !pairs.find(state, option.policy[state])) {
        refuse("option '{}', {}: it may start here, but takes none of the state's actions", name,
               pairs.place(state));
      }
      starts[state] = true;
    }
    if (option.termination.empty()) {
      for (const bool inside : starts) option.termination.push_back(inside ? 0 : 1);
    }
    if (std::ssize(option.termination) != states) {
      refuse("option '{}': its termination has {} chances for {} states", name,
             option.termination.size(), states);
    }
    for (StateIndex state = 0; state < states; ++state) {
      if (const double chance = option.termination[state]; !(chance >= 0 && chance <= 1)) {
        refuse("option '{}', {}: the chance of stopping is {}", name, pairs.place(state), chance);
      }
    }
  }
}

void OptionSet::offer(StateIndex state, std::span<std::uint8_t> mask) const {
  const ActionIndex actions = pairs_.num_actions();
  bool any_option = false;
  for (ActionIndex choice = actions; choice < num_choices(); ++choice) {
    mask[choice] =
        !pairs_.ends_in(state) && starts_[choice - actions][state] && pair_of(choice, state);
    any_option |= mask[choice] != 0;
  }
  for (ActionIndex action = 0; action < actions; ++action) {
    mask[action] = (primitives_ || !any_option) && pair_of(action, state);
  }
}

}  // namespace bellmanite::learn::detail

#include "bellmanite/builder.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_set>

#include "base/refuse.hpp"

namespace bellmanite {
namespace {

using detail::refuse;

/// Labels in their final order, and where each of the given ones went.
struct Arranged {
  explicit Arranged(const std::vector<Label>& given) : position(given.size()) {
    std::vector<std::int32_t> order(given.size());
    std::iota(order.begin(), order.end(), 0);
    const auto number = [&](std::int32_t i) {
      return std::get_if<std::int64_t>(&given[i].value());
    };
    if (std::ranges::all_of(order, [&](std::int32_t i) { return number(i) != nullptr; })) {
      std::ranges::sort(order, {}, [&](std::int32_t i) { return *number(i); });
    }
    std::vector<Label> arranged;
    arranged.reserve(given.size());
    for (const std::int32_t i : order) {
      position[i] = static_cast<std::int32_t>(arranged.size());
      arranged.push_back(given[i]);
    }
    labels = Labels(std::move(arranged));
  }

  [[nodiscard]] std::vector<std::int32_t> positions(std::vector<std::int32_t> numbers) const {
    for (std::int32_t& number : numbers) number = position[number];
    return numbers;
  }

  std::vector<std::int32_t> position;
  Labels labels;
};

}  // namespace

std::int32_t MdpBuilder::Numbering::number(const Label& label) {
  const auto [entry, added] = numbers.try_emplace(label, static_cast<std::int32_t>(labels.size()));
  if (added) labels.push_back(label);
  return entry->second;
}

MdpBuilder::MdpBuilder(std::vector<std::string> reward_names)
    : reward_names_(std::move(reward_names)), rewards_(reward_names_.size()) {}

MdpBuilder& MdpBuilder::add(const Label& state, const Label& action, const Label& next_state,
                            double probability, double reward) {
  return add(state, action, next_state, probability, std::span(&reward, 1));
}

MdpBuilder& MdpBuilder::add(const Label& state, const Label& action, const Label& next_state,
                            double probability, std::span<const double> rewards) {
  if (rewards.size() != rewards_.size()) {
    refuse("state {}, action {}: there are {} rewards for {} reward names", state.text(),
           action.text(), rewards.size(), rewards_.size());
  }
  states_.push_back(state_numbers_.number(state));
  actions_.push_back(action_numbers_.number(action));
  next_states_.push_back(state_numbers_.number(next_state));
  probabilities_.push_back(probability);
  for (std::size_t index = 0; index < rewards.size(); ++index) {
    rewards_[index].push_back(rewards[index]);
  }
  return *this;
}

MdpBuilder& MdpBuilder::state(const Label& state) {
  state_numbers_.number(state);
  return *this;
}

MdpBuilder& MdpBuilder::action(const Label& action) {
  action_numbers_.number(action);
  return *this;
}

MdpBuilder& MdpBuilder::start(const Label& state, double probability) {
  start_.emplace_back(state, probability);
  return *this;
}

MdpBuilder& MdpBuilder::terminal(const Label& state) {
  terminal_.push_back(state);
  return *this;
}

MdpBuilder& MdpBuilder::add_to_set(const std::string& name, const Label& state) {
  state_sets_[name].push_back(state);
  return *this;
}

MdpBuilder& MdpBuilder::normalize() {
  normalize_ = true;
  return *this;
}

MdpBuilder& MdpBuilder::rates() {
  rates_ = true;
  return *this;
}

Mdp MdpBuilder::build() const {
  const Arranged states(state_numbers_.labels);
  const Arranged actions(action_numbers_.labels);
  const auto position_of = [&](const Label& state, std::string_view use) {
    const auto found = state_numbers_.numbers.find(state);
    if (found == state_numbers_.numbers.end()) {
      refuse("{}: the model has no state {}", use, state.text());
    }
    return states.position[found->second];
  };
  ModelOptions options{.state_labels = states.labels,
                       .action_labels = actions.labels,
                       .normalize = normalize_,
                       .rates = rates_};
  if (!start_.empty()) options.start.resize(states.labels.size());
  for (const auto& [state, probability] : start_) {
    const StateIndex position = position_of(state, "start");
    options.start[position] += probability;
  }
  for (const Label& state : terminal_) {
    options.terminal.push_back(position_of(state, "terminal states"));
  }
  for (const auto& [name, members] : state_sets_) {
    for (const Label& state : members) options.state_sets[name].push_back(position_of(state, name));
  }

  const std::vector<StateIndex> from = states.positions(states_);
  const std::vector<ActionIndex> by = actions.positions(actions_);
  const std::vector<StateIndex> to = states.positions(next_states_);
  RowArrays rows{.num_states = states.labels.size(),
                 .states = std::span(from),
                 .actions = std::span(by),
                 .next_states = std::span(to),
                 .probabilities = probabilities_};
  for (std::size_t index = 0; index < rewards_.size(); ++index) {
    rows.rewards.push_back({rewards_[index], RewardOn::kTransition, reward_names_[index]});
  }
  return Mdp::from_rows(rows, options);
}

Mdp Mdp::from_rows(std::span<const Row> rows) {
  MdpBuilder builder;
  for (const Row& row : rows) {
    builder.add(row.state, row.action, row.next_state, row.probability, row.reward);
  }
  return builder.build();
}

Mdp Mdp::from_function(
    const Label& start, const std::function<std::vector<Label>(const Label& state)>& actions,
    const std::function<std::vector<Outcome>(const Label& state, const Label& action)>& outcomes,
    std::int64_t max_states) {
  MdpBuilder builder;
  builder.state(start).start(start);
  std::unordered_set<Label> seen{start};
  for (std::deque<Label> waiting{start}; !waiting.empty(); waiting.pop_front()) {
    const Label& state = waiting.front();
    for (const Label& action : actions(state)) {
      // A row of zero makes an action without outcomes an error, not a silent omission.
      builder.add(state, action, state, 0);
      for (const Outcome& outcome : outcomes(state, action)) {
        if (outcome.probability == 0) continue;
        builder.add(state, action, outcome.next_state, outcome.probability, outcome.reward);
        if (!seen.insert(outcome.next_state).second) continue;
        if (std::ssize(seen) > max_states) {
          refuse("more than {} states are reachable, such as {}; bound them, or raise max_states",
                 max_states, outcome.next_state.text());
        }
        waiting.push_back(outcome.next_state);
      }
    }
  }
  return builder.build();
}

}  // namespace bellmanite

#include "bellmanite/mdp.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace detail {

std::optional<PairIndex> Model::find_pair(StateIndex state, ActionIndex wanted) const {
  if (action.empty()) {
    if (wanted < 0 || wanted >= num_pairs(state)) return std::nullopt;
    return first_pair[state] + wanted;
  }
  const ActionIndex* end = action.data() + first_pair[state + 1];
  const ActionIndex* found = std::lower_bound(action.data() + first_pair[state], end, wanted);
  if (found == end || *found != wanted) return std::nullopt;
  return found - action.data();
}

std::string Model::place(std::int64_t state) const {
  return "state " + states[static_cast<StateIndex>(state)].text();
}

std::string Model::place(std::int64_t state, std::int64_t of_action) const {
  const bool known = of_action >= 0 && of_action < actions.size();
  return place(state) + ", action " +
         (known ? actions[static_cast<ActionIndex>(of_action)].text() : std::to_string(of_action));
}

const Reward& Model::reward(std::string_view name) const {
  if (name.empty()) return rewards.front();
  std::vector<std::string_view> names;
  for (const Reward& candidate : rewards) {
    if (candidate.name == name) return candidate;
    names.push_back(candidate.name);
  }
  refuse("the model has no reward named '{}'; it has {}", name, fmt::join(names, ", "));
}

const Reward& Model::objective(std::string_view name, bool minimize) const {
  const Reward& found = reward(name);
  const std::string& at = minimize ? found.place_of_minus_infinity : found.place_of_plus_infinity;
  if (!at.empty()) {
    refuse("{}: {} is {}inf, which marks an unavailable action only when {}", at, found.name,
           minimize ? "-" : "+", minimize ? "maximising" : "minimising");
  }
  return found;
}

void measure(std::span<const double> rewards, RewardFacts& facts) {
  for (const double reward : rewards) {
    if (std::isinf(reward)) continue;
    facts.low = std::min(facts.low, reward);
    facts.high = std::max(facts.high, reward);
  }
}

}  // namespace detail

namespace {

void check_position(std::int64_t position, std::int64_t count, const char* kind) {
  if (position < 0 || position >= count) {
    detail::refuse("there is no {0} at position {1}; the model has {2} {0}s", kind, position,
                   count);
  }
}

}  // namespace

Mdp::Mdp(std::shared_ptr<const detail::Model> model) : model_(std::move(model)) {}

const Labels& Mdp::states() const { return model_->states; }
const Labels& Mdp::actions() const { return model_->actions; }
StateIndex Mdp::num_states() const { return model_->num_states(); }
PairIndex Mdp::num_pairs() const { return model_->num_pairs(); }
std::span<const double> Mdp::durations() const { return model_->durations; }
std::span<const double> Mdp::start() const { return model_->start; }

const std::map<std::string, std::vector<StateIndex>>& Mdp::state_sets() const {
  return model_->state_sets;
}

ModelSummary Mdp::summary() const {
  return {.states = num_states(),
          .actions = actions().size(),
          .pairs = num_pairs(),
          .transitions = model_->transitions.num_entries,
          .terminal_states = model_->terminal_states,
          .largest_correction = model_->largest_correction,
          .shares_arrays = model_->transitions.shared()};
}

StateIndex Mdp::state_index(const Label& state) const {
  if (const auto found = states().find(state)) return *found;
  detail::refuse("the model has no state {}", state.text());
}

ActionIndex Mdp::action_index(const Label& action) const {
  if (const auto found = actions().find(action)) return *found;
  detail::refuse("the model has no action {}", action.text());
}

PairRange Mdp::pairs_of(StateIndex state) const {
  check_position(state, num_states(), "state");
  return {model_->first_pair[state], model_->first_pair[state + 1]};
}

bool Mdp::is_terminal(StateIndex state) const {
  const PairRange pairs = pairs_of(state);
  return pairs.begin == pairs.end;
}

StateIndex Mdp::state_of(PairIndex pair) const {
  check_position(pair, num_pairs(), "pair");
  const auto& first = model_->first_pair;
  return static_cast<StateIndex>(std::ranges::upper_bound(first, pair) - first.begin() - 1);
}

ActionIndex Mdp::action_of(PairIndex pair) const {
  const StateIndex state = state_of(pair);
  return model_->action_at(state, pair - model_->first_pair[state]);
}

std::optional<PairIndex> Mdp::find_pair(StateIndex state, ActionIndex action) const {
  check_position(state, num_states(), "state");
  return model_->find_pair(state, action);
}

std::vector<StateIndex> Mdp::pair_states() const {
  std::vector<StateIndex> found;
  found.reserve(num_pairs());
  for (StateIndex state = 0; state < num_states(); ++state) {
    found.insert(found.end(), model_->num_pairs(state), state);
  }
  return found;
}

std::vector<ActionIndex> Mdp::pair_actions() const {
  std::vector<ActionIndex> found;
  found.reserve(num_pairs());
  for (StateIndex state = 0; state < num_states(); ++state) {
    for (std::int64_t choice = 0; choice < model_->num_pairs(state); ++choice) {
      found.push_back(model_->action_at(state, choice));
    }
  }
  return found;
}

std::vector<Branch> Mdp::branches(PairIndex pair, std::string_view reward) const {
  check_position(pair, num_pairs(), "pair");
  const detail::Reward& paid = model_->reward(reward);
  std::vector<Branch> found;
  model_->transitions.for_each(pair, [&](StateIndex next, double probability) {
    found.push_back({next, probability,
                     paid.by_branch.empty()
                         ? paid.expected[pair]
                         : paid.by_branch[model_->branch_starts[pair] + std::ssize(found)]});
  });
  model_->transitions.confirm_row(pair);
  return found;
}

std::vector<std::string> Mdp::reward_names() const {
  std::vector<std::string> names;
  names.reserve(model_->rewards.size());
  for (const detail::Reward& reward : model_->rewards) names.push_back(reward.name);
  return names;
}

std::span<const double> Mdp::rewards(std::string_view reward) const {
  return model_->reward(reward).expected;
}

ModelArrays Mdp::to_arrays() const {
  const detail::Transitions& transitions = model_->transitions;
  detail::require_memory(12.0 * static_cast<double>(transitions.num_entries), "copying the model");
  ModelArrays arrays;
  arrays.states = pair_states();
  arrays.actions = pair_actions();
  arrays.row_starts.reserve(num_pairs() + 1);
  arrays.next_states.reserve(transitions.num_entries);
  arrays.probabilities.reserve(transitions.num_entries);
  arrays.row_starts.push_back(0);
  for (PairIndex pair = 0; pair < num_pairs(); ++pair) {
    transitions.for_each(pair, [&](StateIndex next, double probability) {
      arrays.next_states.push_back(next);
      arrays.probabilities.push_back(probability);
    });
    arrays.row_starts.push_back(std::ssize(arrays.probabilities));
  }
  detail::Team team(0);
  transitions.confirm(team);
  for (const detail::Reward& reward : model_->rewards) {
    const bool varies = !reward.by_branch.empty();
    const double* values = varies ? reward.by_branch.data() : reward.expected.data();
    arrays.rewards.push_back({reward.name,
                              varies ? RewardOn::kTransition : RewardOn::kPair,
                              {values, values + (varies ? transitions.num_entries : num_pairs())}});
  }
  arrays.options.rates = !durations().empty();
  for (PairIndex pair = 0; pair < std::ssize(durations()); ++pair) {
    for (std::int64_t i = arrays.row_starts[pair]; i < arrays.row_starts[pair + 1]; ++i) {
      arrays.probabilities[i] /= durations()[pair];
    }
    for (ModelArrays::Reward& reward : arrays.rewards) reward.values[pair] /= durations()[pair];
  }
  arrays.options.state_labels = states();
  arrays.options.action_labels = actions();
  arrays.options.start = model_->start;
  arrays.options.state_sets = model_->state_sets;
  return arrays;
}

}  // namespace bellmanite

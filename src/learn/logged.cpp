#include "bellmanite/learn/logged.hpp"

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "learn/internal.hpp"
#include "learn/learner.hpp"

namespace bellmanite::learn {
namespace {

using detail::refuse;

void check(const Log& log, const EstimateOptions& options) {
  detail::check_between("the discount", options.discount, 0, 1);
  const std::size_t rows = log.states.size();
  if (rows == 0) refuse("the log has no transitions");
  if (log.actions.size() != rows || log.rewards.size() != rows || log.next_states.size() != rows ||
      (!log.terminated.empty() && log.terminated.size() != rows)) {
    refuse("the log's columns differ in length");
  }
  const Mdp* like = options.like ? &*options.like : nullptr;
  if (like != nullptr && (like->num_states() != log.state_labels.size() ||
                          like->actions().size() != log.action_labels.size())) {
    refuse("the log has other states or actions than the model that it is to be like");
  }
  if (options.unexplored_value && !std::isfinite(*options.unexplored_value)) {
    refuse("unexplored_value cannot be {}", *options.unexplored_value);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    for (const StateIndex state : {log.states[row], log.next_states[row]}) {
      if (state < 0 || state >= log.state_labels.size()) refuse("row {}: no state {}", row, state);
    }
    const ActionIndex action = log.actions[row];
    if (action < 0 || action >= log.action_labels.size())
      refuse("row {}: no action {}", row, action);
    if (!std::isfinite(log.rewards[row])) refuse("row {}: the reward is {}", row, log.rewards[row]);
    if (like != nullptr && !like->model().find_pair(log.states[row], action)) {
      refuse("{}: the log has this pair and the model lacks it",
             like->model().place(log.states[row], action));
    }
  }
}

/// An absorbing state is as good as terminal, but has actions, of which a policy must name one.
enum class Role : std::uint8_t { kUnexplored, kLeft, kTerminal, kAbsorbing };

bool is_over(Role role) { return role == Role::kTerminal || role == Role::kAbsorbing; }

std::vector<Role> roles_in(const Log& log, const std::optional<Mdp>& like) {
  const bool inferred = !like && log.terminated.empty();
  std::vector<Role> roles(log.state_labels.size(), inferred ? Role::kTerminal : Role::kUnexplored);
  if (like) {
    for (StateIndex state = 0; state < like->num_states(); ++state) {
      if (!detail::only_stays_put(like->model(), like->rewards(), state)) continue;
      roles[state] = like->is_terminal(state) ? Role::kTerminal : Role::kAbsorbing;
    }
  } else {
    // A state is terminal if the process has ended whenever it got there.
    for (const bool ended : {true, false}) {
      for (std::size_t row = 0; row < log.terminated.size(); ++row) {
        if ((log.terminated[row] != 0) != ended) continue;
        roles[log.next_states[row]] = ended ? Role::kTerminal : Role::kUnexplored;
      }
    }
  }
  for (const StateIndex state : log.states) roles[state] = Role::kLeft;
  return roles;
}

double unexplored_value(const Log& log, const EstimateOptions& options) {
  const auto [least, most] = std::ranges::minmax(log.rewards);
  const double worst = options.minimize ? std::max(most, 0.0) : std::min(least, 0.0);
  const double steps = options.discount < 1 ? 1 / (1 - options.discount) : log.state_labels.size();
  return options.unexplored_value.value_or(worst * steps);
}

Labels with_end(const Labels& labels) {
  std::string end = "end";
  while (labels.find(end)) end += '\'';
  return Labels::computed(labels.size() + 1, [labels, end](StateIndex state) {
    return state < labels.size() ? labels[state] : Label(end);
  });
}

/// Calls visit(action) for each action that a state is taken to have.
template <typename Visit>
void for_each_action(const Log& log, const std::optional<Mdp>& like, StateIndex state,
                     const Visit& visit) {
  if (!like) {
    for (ActionIndex action = 0; action < log.action_labels.size(); ++action) visit(action);
    return;
  }
  const auto [begin, end] = like->pairs_of(state);
  for (PairIndex pair = begin; pair < end; ++pair) {
    if (std::isfinite(like->rewards()[pair])) visit(like->model().action_at(state, pair - begin));
  }
}

Mdp frequencies(const Log& log, const EstimateOptions& options, std::span<const Role> roles) {
  const StateIndex count = log.state_labels.size();
  const auto end =
      static_cast<StateIndex>(std::ranges::find(roles, Role::kTerminal) - roles.begin());
  std::vector<StateIndex> states(log.states.begin(), log.states.end());
  std::vector<ActionIndex> actions(log.actions.begin(), log.actions.end());
  std::vector<StateIndex> next_states(log.next_states.begin(), log.next_states.end());
  std::vector<double> rewards(log.rewards.begin(), log.rewards.end());
  for (std::size_t row = 0; row < log.terminated.size(); ++row) {
    if (log.terminated[row] != 0 && !is_over(roles[next_states[row]])) next_states[row] = end;
  }
  const double worth = unexplored_value(log, options);
  for (StateIndex state = 0; state < count; ++state) {
    const bool absorbs = roles[state] == Role::kAbsorbing;
    if (roles[state] != Role::kUnexplored && !absorbs) continue;
    const std::size_t rows = states.size();
    for_each_action(log, options.like, state, [&](ActionIndex action) {
      if (states.size() > rows) return;
      states.push_back(state);
      actions.push_back(action);
      next_states.push_back(absorbs ? state : end);
      rewards.push_back(absorbs ? 0 : worth);
    });
  }
  const bool needs_end = std::ranges::max(next_states) == count;
  ModelOptions made{.state_labels = needs_end ? with_end(log.state_labels) : log.state_labels,
                    .action_labels = log.action_labels,
                    .normalize = true};
  if (options.like) {
    made.start = options.like->model().start;
    made.state_sets = options.like->state_sets();
    if (needs_end && !made.start.empty()) made.start.push_back(0);
  }
  const std::vector<double> ones(states.size(), 1);
  return Mdp::from_rows({made.state_labels.size(),
                         states,
                         actions,
                         next_states,
                         ones,
                         {{rewards, RewardOn::kTransition}}},
                        made);
}

}  // namespace

EstimatedModel estimate_model(const Log& log, const EstimateOptions& options) {
  check(log, options);
  if (!options.like) {
    detail::require_memory(16.0 * log.state_labels.size() * log.action_labels.size(),
                           "listing the pairs that the log does not cover");
  }
  const std::vector<Role> roles = roles_in(log, options.like);
  EstimatedModel found{frequencies(log, options, roles), {}, {}, {}, {}};
  const detail::Model& model = found.mdp.model();
  found.counts.resize(model.num_pairs());
  for (std::size_t row = 0; row < log.states.size(); ++row) {
    ++found.counts[*model.find_pair(log.states[row], log.actions[row])];
  }
  for (StateIndex state = 0; state < log.state_labels.size(); ++state) {
    if (is_over(roles[state])) continue;
    if (roles[state] == Role::kUnexplored) found.unexplored.push_back(state);
    for_each_action(log, options.like, state, [&](ActionIndex action) {
      if (roles[state] == Role::kLeft && model.find_pair(state, action)) return;
      found.uncovered_states.push_back(state);
      found.uncovered_actions.push_back(action);
    });
  }
  return found;
}

}  // namespace bellmanite::learn

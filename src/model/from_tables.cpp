// Tables of transitions and dense arrays, each put in the form of pairs.

#include <deque>

#include "base/refuse.hpp"
#include "model/grouping.hpp"
#include "model/integers.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace {

using detail::Buffer;
using detail::IntegerView;
using detail::refuse;

/// The stretches of a table that have one state and action.
struct Runs {
  static Runs of(IntegerView of_state, IntegerView of_action, detail::Team& team) {
    Runs runs = team.sum(of_state.size(), 32 * detail::kLightGrain,
                         [&](std::int64_t begin, std::int64_t end) {
                           Runs piece;
                           for (std::int64_t row = begin; row < end; ++row) {
                             if (row > 0 && of_state[row] == of_state[row - 1] &&
                                 of_action[row] == of_action[row - 1])
                               continue;
                             piece.starts.push_back(row);
                             piece.states.push_back(of_state[row]);
                             piece.actions.push_back(of_action[row]);
                           }
                           return piece;
                         });
    runs.starts.push_back(of_state.size());
    return runs;
  }

  void operator+=(const Runs& later) {
    starts.insert(starts.end(), later.starts.begin(), later.starts.end());
    states.insert(states.end(), later.states.begin(), later.states.end());
    actions.insert(actions.end(), later.actions.begin(), later.actions.end());
  }

  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> states;
  std::vector<std::int64_t> actions;
};

std::span<const std::int64_t> view(const std::vector<std::int64_t>& values) { return values; }

void check_sizes(const RowArrays& rows) {
  const auto check = [&](std::int64_t size, std::string_view column) {
    if (size != std::ssize(rows.probabilities)) {
      refuse("the table has {} probabilities but {} values of {}", rows.probabilities.size(), size,
             column);
    }
  };
  check(IntegerView(rows.states).size(), "state");
  check(IntegerView(rows.actions).size(), "action");
  check(IntegerView(rows.next_states).size(), "next_state");
  for (const RewardArray& reward : rows.rewards) {
    if (reward.on == RewardOn::kPair) refuse("a table's {} cannot be given by pair", reward.name);
    if (reward.on == RewardOn::kTransition) check(std::ssize(reward.values), reward.name);
  }
}

}  // namespace

Mdp Mdp::from_rows(const RowArrays& rows, const ModelOptions& options) {
  check_sizes(rows);
  detail::Model labelled;
  detail::set_labels(rows.num_states, options, labelled);
  detail::Team team(options.threads);
  const Runs runs = Runs::of(rows.states, rows.actions, team);
  PairArrays pairs{.num_states = rows.num_states,
                   .states = view(runs.states),
                   .actions = view(runs.actions),
                   .rewards = rows.rewards,
                   .row_starts = view(runs.starts),
                   .next_states = rows.next_states,
                   .probabilities = rows.probabilities};
  const std::vector<std::int64_t> order =
      detail::order_by_state_and_action(pairs.states, pairs.actions, labelled);
  const auto same_pair = [&](std::int64_t left, std::int64_t right) {
    return runs.states[left] == runs.states[right] && runs.actions[left] == runs.actions[right];
  };
  if (std::ranges::adjacent_find(order, same_pair) == order.end())
    return from_pairs(pairs, options);

  // Some pair's rows are scattered, so the columns are copied in the order of the runs.
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> states;
  std::vector<std::int64_t> actions;
  Buffer<std::int64_t> sources(std::ssize(rows.probabilities));
  std::int64_t placed = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::int64_t run = order[i];
    if (i == 0 || !same_pair(order[i - 1], run)) {
      starts.push_back(placed);
      states.push_back(runs.states[run]);
      actions.push_back(runs.actions[run]);
    }
    for (std::int64_t row = runs.starts[run]; row < runs.starts[run + 1]; ++row) {
      sources[placed++] = row;
    }
  }
  starts.push_back(placed);
  const auto gathered = [&](const auto& column) {
    Buffer<std::decay_t<decltype(column[0])>> copy(sources.size());
    team.split(copy.size(), detail::kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) copy[row] = column[sources[row]];
    });
    return copy;
  };
  const Buffer<std::int64_t> next_states = gathered(IntegerView(rows.next_states));
  const Buffer<double> probabilities = gathered(rows.probabilities);
  std::deque<Buffer<double>> rewards;
  for (RewardArray& reward : pairs.rewards) {
    if (reward.on == RewardOn::kTransition)
      reward.values = rewards.emplace_back(gathered(reward.values));
  }
  pairs.states = view(states);
  pairs.actions = view(actions);
  pairs.row_starts = view(starts);
  pairs.next_states = std::span<const std::int64_t>(next_states);
  pairs.probabilities = probabilities;
  return from_pairs(pairs, options);
}

Mdp Mdp::from_arrays(const DenseArrays& arrays, const ModelOptions& options) {
  const std::int64_t num_states = arrays.num_states;
  const std::int64_t num_actions = arrays.num_actions;
  const std::int64_t entries = std::ssize(arrays.probabilities);
  if (num_states < 1 || num_actions < 1 || entries / num_states / num_states != num_actions) {
    refuse("there are {} probabilities for {} states and {} actions", entries, num_states,
           num_actions);
  }
  const std::int64_t count = num_states * num_actions;
  const bool by_state = arrays.layout == Layout::kStateActionState;
  std::vector<std::int64_t> states(count);
  std::vector<std::int64_t> actions(count);
  for (std::int64_t row = 0; row < count; ++row) {
    states[row] = by_state ? row / num_actions : row % num_states;
    actions[row] = by_state ? row % num_actions : row / num_states;
  }
  PairArrays pairs{.num_states = num_states,
                   .states = view(states),
                   .actions = view(actions),
                   .rewards = arrays.rewards,
                   .probabilities = arrays.probabilities};
  std::deque<std::vector<double>> by_row;
  for (RewardArray& reward : pairs.rewards) {
    if (reward.on != RewardOn::kPair || std::ssize(reward.values) != count) continue;
    std::vector<double>& values = by_row.emplace_back(count);
    for (std::int64_t row = 0; row < count; ++row) {
      values[row] = reward.values[states[row] * num_actions + actions[row]];
    }
    reward.values = values;
  }
  return from_pairs(pairs, options);
}

}  // namespace bellmanite

// Tables of transitions and dense arrays, each put in the form of pairs.

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/refuse.hpp"
#include "model/grouping.hpp"
#include "model/integers.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace {

using detail::Buffer;
using detail::IntegerView;
using detail::refuse;

constexpr std::int64_t kRowsInTask = 8 * detail::kLightGrain;

/// The stretches of a table that have one state and action.
struct Runs {
  template <typename State, typename Action>
  Runs(std::span<const State> of_state, std::span<const Action> of_action, detail::Team& team) {
    const std::int64_t rows = std::ssize(of_state);
    const auto differs_from_last = [&](std::int64_t row) {
      return ((of_state[row] ^ of_state[row - 1]) | (of_action[row] ^ of_action[row - 1])) != 0;
    };
    // A flag for each row, so that the caller's arrays decide the counts only once.
    Buffer<std::uint8_t> is_start(rows);
    std::vector<std::int64_t> runs_before((rows + kRowsInTask - 1) / kRowsInTask + 1);
    team.split(rows, kRowsInTask, [&](std::int64_t begin, std::int64_t end) {
      std::uint8_t* const flags = is_start.data();
      flags[begin] = begin == 0 || differs_from_last(begin);
      for (std::int64_t row = begin + 1; row < end; ++row) flags[row] = differs_from_last(row);
      runs_before[begin / kRowsInTask + 1] = std::count(flags + begin, flags + end, 1);
    });
    std::partial_sum(runs_before.begin(), runs_before.end(), runs_before.begin());

    starts = Buffer<std::int64_t>(runs_before.back() + 1);
    states = Buffer<std::int64_t>(runs_before.back());
    actions = Buffer<std::int64_t>(runs_before.back());
    starts[runs_before.back()] = rows;
    team.split(rows, kRowsInTask, [&](std::int64_t begin, std::int64_t /*end*/) {
      const std::int64_t first = runs_before[begin / kRowsInTask];
      const std::int64_t last = runs_before[begin / kRowsInTask + 1];
      for (std::int64_t row = begin, run = first; run < last; run += is_start[row++]) {
        starts[run] = row;
      }
      for (std::int64_t run = first; run < last; ++run) {
        states[run] = of_state[starts[run]];
        actions[run] = of_action[starts[run]];
      }
    });
  }

  /// Whether they are sorted, and no pair has two.
  [[nodiscard]] bool ascend() const {
    for (std::int64_t run = 1; run < states.size(); ++run) {
      if (std::pair(states[run], actions[run]) <= std::pair(states[run - 1], actions[run - 1])) {
        return false;
      }
    }
    return true;
  }

  Buffer<std::int64_t> starts;
  Buffer<std::int64_t> states;
  Buffer<std::int64_t> actions;
};

std::span<const std::int64_t> view(std::span<const std::int64_t> values) { return values; }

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
  const Runs runs =
      std::visit([&](auto states, auto actions) { return Runs(states, actions, team); },
                 rows.states, rows.actions);
  PairArrays pairs{.num_states = rows.num_states,
                   .states = view(runs.states),
                   .actions = view(runs.actions),
                   .rewards = rows.rewards,
                   .row_starts = view(runs.starts),
                   .next_states = rows.next_states,
                   .probabilities = rows.probabilities};
  if (runs.ascend()) return from_pairs(pairs, options);

  const std::vector<std::int64_t> order =
      detail::order_by_state_and_action(pairs.states, pairs.actions, team, labelled);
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
    team.count_work(runs.starts[run + 1] - runs.starts[run]);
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

// Every model is made here. Arrays that are already tidy take one parallel pass; all others,
// bad ones among them, go to tidy_pairs.

#include <cmath>
#include <numeric>
#include <set>

#include "base/refuse.hpp"
#include "model/grouping.hpp"
#include "model/integers.hpp"
#include "model/model.hpp"
#include "model/tidy_pairs.hpp"

namespace bellmanite {
namespace detail {
namespace {

constexpr std::int64_t kPairsInTask = 4 * kLightGrain;

void check_size(std::int64_t size, std::int64_t wanted, std::string_view what, const char* of) {
  if (size != wanted) refuse("there are {} {} for {} {}", size, what, wanted, of);
}

void check_sizes(const PairArrays& input) {
  const std::int64_t pairs = IntegerView(input.states).size();
  const std::int64_t entries = std::ssize(input.probabilities);
  const IntegerView starts(input.row_starts);
  check_size(IntegerView(input.actions).size(), pairs, "actions", "state-action pairs");
  if (starts.size() > 0) {
    check_size(starts.size() - 1, pairs, "rows of transitions", "state-action pairs");
    check_size(IntegerView(input.next_states).size(), entries, "next states", "probabilities");
  } else if (entries % input.num_states != 0 || entries / input.num_states != pairs) {
    refuse("there are {} probabilities for {} state-action pairs and {} states", entries, pairs,
           input.num_states);
  }
  std::set<std::string_view> names;
  for (const RewardArray& reward : input.rewards) {
    if (reward.name.empty()) refuse("a reward has an empty name");
    if (!names.insert(reward.name).second) refuse("two rewards are named '{}'", reward.name);
    const auto [wanted, of] = reward.on == RewardOn::kState ? std::pair(input.num_states, "states")
                              : reward.on == RewardOn::kPair
                                  ? std::pair(pairs, "state-action pairs")
                                  : std::pair(entries, "transitions");
    if (std::ssize(reward.values) != wanted) {
      refuse("{} has {} values for {} {}", reward.name, reward.values.size(), wanted, of);
    }
  }
}

void check_states(std::span<const StateIndex> states, std::string_view what, const Model& model) {
  for (const StateIndex state : states) {
    if (state < 0 || state >= model.num_states()) {
      refuse("{}: state {} is not among the {} states", what, state, model.num_states());
    }
  }
}

void set_state_sets(const ModelOptions& options, Model& model) {
  check_states(options.terminal, "terminal states", model);
  model.state_sets = options.state_sets;
  for (auto& [name, states] : model.state_sets) {
    check_states(states, "state set " + name, model);
    std::ranges::sort(states);
    states.erase(std::unique(states.begin(), states.end()), states.end());
  }
}

void set_start(const ModelOptions& options, Model& model) {
  if (options.start.empty()) return;
  check_size(std::ssize(options.start), model.num_states(), "start probabilities", "states");
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (!(options.start[state] >= 0)) {
      refuse("{}: start probability is {}", model.place(state), options.start[state]);
    }
  }
  const double sum = std::reduce(options.start.begin(), options.start.end());
  if (options.normalize ? !(sum > 0 && std::isfinite(sum)) : std::abs(sum - 1) > kSumTolerance) {
    refuse("start probabilities sum to {:.12g}, not 1", sum);
  }
  model.start = options.start;
  for (double& probability : model.start) probability /= sum;
}

struct PairScan {
  bool sorted = true;
  /// Whether each state's actions are 0, 1, 2 and so on.
  bool consecutive = true;
  std::int64_t largest_action = 0;

  void operator+=(const PairScan& other) {
    sorted = sorted && other.sorted;
    consecutive = consecutive && other.consecutive;
    largest_action = std::max(largest_action, other.largest_action);
  }
};

/// Sets first_pair for the states that begin in this piece. Its ends are known to be in order.
template <typename State, typename Action>
PairScan scan_pairs(const State* states, const Action* actions, std::int64_t begin,
                    std::int64_t end, PairIndex* first_pair) {
  PairScan scan;
  std::int64_t state = begin == 0 ? -1 : states[begin - 1];
  std::int64_t action = begin == 0 ? -1 : actions[begin - 1];
  const std::int64_t last_state = states[end - 1];
  for (PairIndex pair = begin; pair < end; ++pair) {
    if (states[pair] != state) {
      if (states[pair] < state || states[pair] > last_state) return {.sorted = false};
      while (state < states[pair]) first_pair[++state] = pair;
      action = -1;
    }
    if (actions[pair] <= action) return {.sorted = false};
    scan.consecutive &= actions[pair] - 1 == action;
    action = actions[pair];
    scan.largest_action = std::max(scan.largest_action, action);
  }
  return scan;
}

bool adopt_pairs(const PairArrays& input, Team& team, Model& model) {
  const IntegerView states(input.states);
  const std::int64_t pairs = states.size();
  if (states[0] < 0) return false;
  std::int64_t state = 0;
  for (std::int64_t end = 0; end < pairs;) {
    end = std::min(pairs, end + kPairsInTask);
    if (states[end - 1] < state || states[end - 1] >= model.num_states()) return false;
    state = states[end - 1];
  }
  std::fill(&model.first_pair[state + 1], model.first_pair.end(), pairs);
  const PairScan scan = std::visit(
      [&](auto of_pair, auto actions) {
        return team.sum(pairs, kPairsInTask, [&](std::int64_t begin, std::int64_t end) {
          return scan_pairs(of_pair.data(), actions.data(), begin, end, model.first_pair.data());
        });
      },
      input.states, input.actions);
  const bool labelled = model.actions.size() > 0;
  if (!scan.sorted || scan.largest_action >= (labelled ? model.actions.size() : INT32_MAX)) {
    return false;
  }
  if (!labelled) model.actions = Labels::range(static_cast<ActionIndex>(scan.largest_action + 1));
  if (scan.consecutive) return true;
  model.action = Buffer<ActionIndex>(pairs);
  const IntegerView actions(input.actions);
  team.split(pairs, kPairsInTask, [&](std::int64_t begin, std::int64_t end) {
    for (PairIndex pair = begin; pair < end; ++pair) {
      model.action[pair] = static_cast<ActionIndex>(actions[pair]);
    }
  });
  return true;
}

/// A pair's reward if all its transitions have the same, as in most tables; otherwise NaN.
double shared_reward(std::span<const double> by_transition, std::int64_t start, std::int64_t end) {
  if (start < 0 || end <= start || end > std::ssize(by_transition)) return std::nan("");
  const auto own = by_transition.subspan(start, end - start);
  return std::ranges::count(own, own[0]) == end - start ? own[0] : std::nan("");
}

bool adopt_reward(const RewardArray& given, IntegerView states, IntegerView starts, Team& team,
                  Reward& reward) {
  struct Range {
    double low, high, poison;
    void operator+=(const Range& other) {
      *this = {std::min(low, other.low), std::max(high, other.high), poison + other.poison};
    }
  };

  reward.expected = Buffer<double>(states.size());
  const auto extremes = kernels::kernels_for().extremes;
  const Range range =
      team.sum(states.size(), kPairsInTask, [&](std::int64_t begin, std::int64_t end) {
        double* out = &reward.expected[begin];
        if (given.on == RewardOn::kPair) {
          std::copy_n(&given.values[begin], end - begin, out);
        } else {
          for (PairIndex pair = begin; pair < end; ++pair) {
            out[pair - begin] = given.on == RewardOn::kState
                                    ? given.values[states[pair]]
                                    : shared_reward(given.values, starts[pair], starts[pair + 1]);
          }
        }
        const kernels::Extremes found = extremes(out, out, end - begin);
        return Range{found.after_low, found.after_high, found.poison};
      });
  reward.facts = {.low = std::min(range.low, 0.0), .high = std::max(range.high, 0.0)};
  return !std::isnan(range.poison);
}

bool adopt_transitions(const PairArrays& input, Team& team, Model& model) {
  struct Narrowed {
    std::shared_ptr<const void> owner;
    Buffer<StateIndex> next;
  };
  RawRows raw{input.row_starts, {}, input.probabilities, model.num_states()};
  std::shared_ptr<const void> owner = input.owner;
  if (const auto* wide = std::get_if<std::span<const std::int64_t>>(&input.next_states)) {
    Buffer<StateIndex> next(std::ssize(*wide));
    team.split(next.size(), kPairsInTask, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        next[i] = static_cast<StateIndex>(std::clamp<std::int64_t>((*wide)[i], -1, INT32_MAX));
      }
    });
    raw.next = next;
    owner = std::make_shared<Narrowed>(Narrowed{input.owner, std::move(next)});
  } else {
    raw.next = std::get<std::span<const std::int32_t>>(input.next_states);
  }
  std::optional<Transitions> adopted = adopt_rows(raw, input.owner ? owner : nullptr, team);
  if (adopted) model.transitions = std::move(*adopted);
  return adopted.has_value();
}

bool adopt(const PairArrays& input, const ModelOptions& options, Team& team, Model& model) {
  const IntegerView starts(input.row_starts);
  if (options.rates || starts.size() < 2 || starts[0] != 0 ||
      starts[starts.size() - 1] != std::ssize(input.probabilities) ||
      !adopt_pairs(input, team, model)) {
    return false;
  }
  const auto has_actions = [&](StateIndex state) { return model.num_pairs(state) > 0; };
  if (std::ranges::any_of(options.terminal, has_actions)) return false;
  for (std::size_t index = 0; index < input.rewards.size(); ++index) {
    if (!adopt_reward(input.rewards[index], input.states, starts, team, model.rewards[index]))
      return false;
  }
  if (!adopt_transitions(input, team, model)) return false;
  model.largest_correction = model.transitions.largest_deviation;
  return true;
}

}  // namespace
}  // namespace detail

Mdp Mdp::from_pairs(const PairArrays& pairs, const ModelOptions& options) {
  auto model = std::make_shared<detail::Model>();
  detail::set_labels(pairs.num_states, options, *model);
  if (pairs.rewards.empty()) {
    const std::vector<double> zeros(pairs.num_states);
    PairArrays unpaid = pairs;
    unpaid.rewards = {{.values = zeros, .on = RewardOn::kState}};
    return from_pairs(unpaid, options);
  }
  detail::check_sizes(pairs);
  detail::set_state_sets(options, *model);
  detail::set_start(options, *model);
  model->first_pair = detail::Buffer<PairIndex>(pairs.num_states + 1);
  for (const RewardArray& reward : pairs.rewards) model->rewards.emplace_back().name = reward.name;

  detail::Team team(options.threads);
  if (!detail::adopt(pairs, options, team, *model))
    detail::tidy_pairs(pairs, options, team, *model);
  for (StateIndex state = 0; state < model->num_states(); ++state) {
    model->terminal_states += static_cast<std::int64_t>(model->num_pairs(state) == 0);
  }
  return Mdp(std::move(model));
}

}  // namespace bellmanite

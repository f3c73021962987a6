#include "formats/choices.hpp"

#include <algorithm>
#include <numeric>

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "formats/names.hpp"

namespace bellmanite {
namespace detail {
namespace {

double entry_or_zero(const std::vector<double>& values, std::int64_t at) {
  return values.empty() ? 0 : values[at];
}

bool earns_by_staying(const Choices& choices, StateIndex state) {
  return std::ranges::any_of(choices.rewards, [&](const Choices::Reward& reward) {
    return entry_or_zero(reward.by_state, state) != 0;
  });
}

bool is_free_loop(const Choices& choices, StateIndex state) {
  const std::int64_t choice = choices.first_choice[state];
  if (choices.first_choice[state + 1] != choice + 1) return false;
  const std::int64_t branch = choices.first_branch[choice];
  return choices.first_branch[choice + 1] == branch + 1 && choices.targets[branch] == state &&
         !earns_by_staying(choices, state) &&
         std::ranges::none_of(choices.rewards, [&](const Choices::Reward& reward) {
           return entry_or_zero(reward.by_choice, choice) != 0 ||
                  entry_or_zero(reward.by_branch, branch) != 0;
         });
}

/// Takes out the entries at the rising `positions`.
template <typename T>
void erase_at(std::vector<T>& values, const std::vector<std::int64_t>& positions) {
  if (values.empty() || positions.empty()) return;
  auto to = values.begin() + positions[0];
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto end = i + 1 < positions.size() ? values.begin() + positions[i + 1] : values.end();
    to = std::copy(values.begin() + positions[i] + 1, end, to);
  }
  values.erase(to, values.end());
}

/// Lowers each offset by the number of erased `positions` before it.
void close_up(std::vector<std::int64_t>& offsets, const std::vector<std::int64_t>& positions) {
  std::int64_t erased = 0;
  for (std::int64_t& offset : offsets) {
    while (erased < std::ssize(positions) && positions[erased] < offset) ++erased;
    offset -= erased;
  }
}

void drop_loops(Choices& choices, std::vector<StateIndex> states) {
  std::ranges::sort(states);
  states.erase(std::unique(states.begin(), states.end()), states.end());
  std::vector<std::int64_t> loops;
  std::vector<std::int64_t> branches;
  for (const StateIndex state : states) {
    if (!is_free_loop(choices, state)) continue;
    loops.push_back(choices.first_choice[state]);
    branches.push_back(choices.first_branch[loops.back()]);
  }
  if (loops.empty()) return;
  close_up(choices.first_choice, loops);
  erase_at(choices.first_branch, loops);
  close_up(choices.first_branch, branches);
  erase_at(choices.actions, loops);
  erase_at(choices.targets, branches);
  erase_at(choices.weights, branches);
  for (Choices::Reward& reward : choices.rewards) {
    erase_at(reward.by_choice, loops);
    erase_at(reward.by_branch, branches);
  }
}

/// The parts of a reward as one, which in continuous time is earned for each unit of it. Only the
/// part by state is left.
ModelArrays::Reward summed(Choices::Reward& parts, const Choices& choices) {
  const bool varies = !parts.by_branch.empty();
  if (parts.by_choice.empty()) parts.by_choice = result_vector<double>(choices.num_choices());
  if (!parts.by_state.empty() || choices.options.rates || varies) {
    for (StateIndex state = 0; state < choices.num_states(); ++state) {
      // Adding -0 changes nothing, not even the sign of a 0.
      const double staying = parts.by_state.empty() ? -0.0 : parts.by_state[state];
      for (auto at = choices.first_choice[state]; at < choices.first_choice[state + 1]; ++at) {
        const std::int64_t begin = choices.first_branch[at];
        const std::int64_t end = choices.first_branch[at + 1];
        const auto weights = choices.weights.begin();
        const double jumps =
            choices.options.rates ? std::reduce(weights + begin, weights + end) : 1;
        double& flat = parts.by_choice[at];
        flat = flat == 0 ? staying : staying + flat * jumps;
        for (std::int64_t branch = begin; varies && branch < end; ++branch) {
          parts.by_branch[branch] = flat + parts.by_branch[branch] * jumps;
        }
      }
    }
  }
  return {parts.name.empty() ? "reward" : std::move(parts.name),
          varies ? RewardOn::kTransition : RewardOn::kPair,
          std::move(varies ? parts.by_branch : parts.by_choice)};
}

/// A dead end that earns a reward earns it for ever, so it gets a loop, with the first action.
void add_earning_loops(const Choices& choices, ModelArrays& arrays) {
  for (StateIndex state = 0; state < choices.num_states(); ++state) {
    if (choices.first_choice[state] < choices.first_choice[state + 1] ||
        !earns_by_staying(choices, state)) {
      continue;
    }
    arrays.states.push_back(state);
    arrays.actions.push_back(0);
    arrays.next_states.push_back(state);
    arrays.probabilities.push_back(1);
    arrays.row_starts.push_back(std::ssize(arrays.probabilities));
    for (std::size_t index = 0; index < choices.rewards.size(); ++index) {
      arrays.rewards[index].values.push_back(entry_or_zero(choices.rewards[index].by_state, state));
    }
  }
}

void start_in_initial_states(ModelOptions& options, StateIndex num_states) {
  const auto initial = options.state_sets.find(std::string(kInitial));
  if (!options.start.empty() || initial == options.state_sets.end() || initial->second.empty()) {
    return;
  }
  options.start = result_vector<double>(num_states);
  for (const StateIndex state : initial->second) options.start[state] = 1;
  const double count = std::reduce(options.start.begin(), options.start.end());
  for (const StateIndex state : initial->second) options.start[state] = 1 / count;
}

template <typename T, typename From>
std::vector<T> copy_of(std::span<const From> values) {
  std::vector<T> copy;
  copy.reserve(values.size());
  prefer_huge_pages(copy.data(), values.size() * sizeof(T));
  copy.assign(values.begin(), values.end());
  return copy;
}

void check_offsets(std::span<const std::int64_t> offsets, std::int64_t end, const char* of) {
  if (offsets.empty() || offsets[0] != 0 || offsets.back() != end ||
      !std::ranges::is_sorted(offsets)) {
    refuse("the offsets of the {} do not rise from 0 to {}", of, end);
  }
}

template <typename T>
void check_positions(std::span<const T> positions, std::int64_t count, const char* noun) {
  if (positions.empty()) return;
  T low = 0;
  T high = 0;
  for (const T position : positions) {
    low = std::min(low, position);
    high = std::max(high, position);
  }
  if (low < 0 || high >= count) {
    refuse("{0} {1} is not among the {2} {0}s", noun, low < 0 ? low : high, count);
  }
}

void check(const ChoiceArrays& arrays) {
  const std::int64_t states = std::ssize(arrays.first_choice) - 1;
  const std::int64_t choices = std::ssize(arrays.first_branch) - 1;
  const std::int64_t branches = std::ssize(arrays.targets);
  if (states < 1 || states > INT32_MAX) refuse("a model has from 1 to 2^31 - 1 states");
  check_offsets(arrays.first_branch, branches, "branches");
  check_offsets(arrays.first_choice, choices, "choices");
  const auto check_size = [](const auto& values, std::int64_t size, const char* what) {
    if (!values.empty() && std::ssize(values) != size) {
      refuse("there are {} {}, not {}", values.size(), what, size);
    }
  };
  if (std::ssize(arrays.probabilities) != branches) refuse("not every branch has a probability");
  check_size(arrays.exit_rates, states, "exit rates");
  check_size(arrays.actions, choices, "actions");
  for (const ChoiceArrays::Reward& reward : arrays.rewards) {
    check_size(reward.by_state, states, "state rewards");
    check_size(reward.by_choice, choices, "choice rewards");
    check_size(reward.by_branch, branches, "branch rewards");
  }
  check_positions(arrays.targets, states, "state");
  check_positions(arrays.terminal, states, "state");
  // With labels, the model checks them, once the terminal states' loops are gone.
  if (arrays.action_labels.size() == 0) {
    check_positions(arrays.actions, std::ssize(arrays.action_names), "action");
  }
}

}  // namespace

ModelFile model_of(Choices choices) {
  if (auto terminal = choices.options.state_sets.extract(std::string(kTerminal))) {
    drop_loops(choices, std::move(terminal.mapped()));
  }
  label_actions(choices);
  start_in_initial_states(choices.options, choices.num_states());

  ModelFile file;
  file.num_states = choices.num_states();
  ModelArrays& arrays = file.arrays;
  for (Choices::Reward& parts : choices.rewards) {
    arrays.rewards.push_back(summed(parts, choices));
  }
  if (arrays.rewards.empty()) {
    arrays.rewards.push_back({choices.options.rates ? "time" : "steps", RewardOn::kPair,
                              result_vector<double>(choices.num_choices())});
    std::ranges::fill(arrays.rewards[0].values, 1);
  }
  arrays.states = result_vector<StateIndex>(choices.num_choices());
  for (StateIndex state = 0; state < choices.num_states(); ++state) {
    std::fill(arrays.states.begin() + choices.first_choice[state],
              arrays.states.begin() + choices.first_choice[state + 1], state);
  }
  arrays.actions = std::move(choices.actions);
  arrays.row_starts = std::move(choices.first_branch);
  arrays.next_states = std::move(choices.targets);
  arrays.probabilities = std::move(choices.weights);
  arrays.options = std::move(choices.options);
  add_earning_loops(choices, arrays);
  return file;
}

Labels distinct_labels(std::vector<std::string> names, std::string_view noun, const File& file) {
  Labels labels(labels_of(std::move(names)));
  for (std::int32_t at = 0; at < labels.size(); ++at) {
    if (labels.find(labels[at]) != at) {
      refuse("{}: two {}s are named {}", file.name, noun, shown(labels[at].text()));
    }
  }
  return labels;
}

}  // namespace detail

ModelFile read_choices(const ChoiceArrays& arrays) {
  using detail::copy_of;
  detail::check(arrays);
  detail::Choices choices{
      .first_choice = copy_of<std::int64_t>(arrays.first_choice),
      .first_branch = copy_of<std::int64_t>(arrays.first_branch),
      .targets = copy_of<StateIndex>(arrays.targets),
      .weights = copy_of<double>(arrays.probabilities),
      .actions = copy_of<std::int32_t>(arrays.actions),
      .action_names = arrays.action_names,
      .rewards = {},
      .options = {.action_labels = arrays.action_labels, .rates = !arrays.exit_rates.empty()}};
  for (const ChoiceArrays::Reward& reward : arrays.rewards) {
    choices.rewards.push_back({reward.name, copy_of<double>(reward.by_state),
                               copy_of<double>(reward.by_choice),
                               copy_of<double>(reward.by_branch)});
  }
  for (StateIndex state = 0; state < std::ssize(arrays.exit_rates); ++state) {
    const std::int64_t begin = choices.first_branch[choices.first_choice[state]];
    const std::int64_t end = choices.first_branch[choices.first_choice[state + 1]];
    for (std::int64_t branch = begin; branch < end; ++branch) {
      choices.weights[branch] *= arrays.exit_rates[state];
    }
  }
  choices.options.state_sets[std::string(detail::kTerminal)] = copy_of<StateIndex>(arrays.terminal);
  return detail::model_of(std::move(choices));
}

}  // namespace bellmanite

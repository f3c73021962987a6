#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "bellmanite/mdp.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// What is known about the expected rewards of all pairs.
struct RewardFacts {
  /// Of the finite ones, and 0.
  double low = 0;
  double high = 0;
  /// Each is within relative_error * |reward| + absolute_error of its exact value.
  double relative_error = 0;
  double absolute_error = 0;

  [[nodiscard]] bool may_cancel() const { return low < 0 && high > 0; }
};

struct Reward {
  std::string name;
  Buffer<double> expected;
  /// Laid out by Model::branch_starts. Empty if no pair's reward depends on the next state.
  Buffer<double> by_branch;
  RewardFacts facts;
  /// The first pair given -inf, and the first given +inf. Either suits only one direction.
  std::string place_of_minus_infinity;
  std::string place_of_plus_infinity;
};

/// What an Mdp holds: state -> pairs -> branches.
struct Model {
  [[nodiscard]] StateIndex num_states() const { return states.size(); }
  [[nodiscard]] PairIndex num_pairs() const { return first_pair[num_states()]; }
  [[nodiscard]] std::int64_t num_pairs(StateIndex state) const {
    return first_pair[state + 1] - first_pair[state];
  }
  /// At least the entries that a state's backup reads.
  [[nodiscard]] std::int64_t work(StateIndex state) const {
    return 1 + num_pairs(state) * transitions.longest_row;
  }
  [[nodiscard]] ActionIndex action_at(StateIndex state, std::int64_t choice) const {
    return action.empty() ? static_cast<ActionIndex>(choice) : action[first_pair[state] + choice];
  }
  [[nodiscard]] std::optional<PairIndex> find_pair(StateIndex state, ActionIndex wanted) const;

  /// "state lobby", and "state lobby, action stairs".
  [[nodiscard]] std::string place(std::int64_t state) const;
  [[nodiscard]] std::string place(std::int64_t state, std::int64_t of_action) const;

  /// The first reward if the name is empty.
  [[nodiscard]] const Reward& reward(std::string_view name) const;
  /// The same, refusing infinities that would be infinitely good in this direction.
  [[nodiscard]] const Reward& objective(std::string_view name, bool minimize) const;

  Labels states;
  Labels actions;
  Buffer<PairIndex> first_pair;
  /// Of each pair. Empty if each state's actions are 0, 1, 2 and so on.
  Buffer<ActionIndex> action;
  Transitions transitions;
  std::vector<Reward> rewards;
  Buffer<std::int64_t> branch_starts;
  /// Of each pair, in continuous time.
  Buffer<double> durations;
  std::vector<double> start;
  std::map<std::string, std::vector<StateIndex>> state_sets;
  std::int64_t terminal_states = 0;
  double largest_correction = 0;
};

/// How far from 1 a distribution may sum and still be rescaled.
inline constexpr double kSumTolerance = 1e-5;

/// The relative error of Model::durations: a sum within an ulp, and a division.
inline constexpr double kDurationError = 0x3p-53;

/// Sets `facts.low` and `facts.high`, passing over infinities.
void measure(std::span<const double> rewards, RewardFacts& facts);

}  // namespace bellmanite::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/cancellation.hpp"
#include "base/refuse.hpp"
#include "bellmanite/mdp.hpp"

namespace bellmanite::problems {

/// The arrays of `Mdp::from_pairs`, filled in one state-action pair after the other.
class PairTable {
 public:
  /// Reserves all the memory first, so that a size that cannot fit fails at once.
  PairTable(std::int64_t num_states, std::int64_t max_pairs, std::int64_t max_branching,
            RewardOn reward_on)
      : num_states_(num_states), reward_on_(reward_on) {
    constexpr std::int64_t kMaxTransitions = std::int64_t{1} << 40;
    if (max_pairs > kMaxTransitions / max_branching) {
      detail::refuse("these parameters give a model of more than 2^40 transitions");
    }
    const auto pairs = static_cast<std::size_t>(max_pairs);
    const auto transitions = static_cast<std::size_t>(max_pairs * max_branching);
    probabilities_.reserve(transitions);
    next_states_.reserve(transitions);
    rewards_.reserve(reward_on == RewardOn::kPair ? pairs : transitions);
    row_starts_.reserve(pairs + 1);
    states_.reserve(pairs);
    actions_.reserve(pairs);
  }

  /// Of the two rewards here, only the one that `reward_on` names is kept.
  void add_pair(StateIndex state, ActionIndex action, double reward = 0) {
    states_.push_back(state);
    actions_.push_back(action);
    row_starts_.push_back(row_starts_.back());
    if (reward_on_ == RewardOn::kPair) rewards_.push_back(reward);
  }
  void add_outcome(StateIndex next_state, double probability, double reward = 0) {
    if (monitor_ != nullptr) monitor_->count_work(1);
    next_states_.push_back(next_state);
    probabilities_.push_back(probability);
    ++row_starts_.back();
    if (reward_on_ == RewardOn::kTransition) rewards_.push_back(reward);
  }

  [[nodiscard]] Mdp build(const ModelOptions& options) const {
    return Mdp::from_pairs({.num_states = num_states_,
                            .states = states_,
                            .actions = actions_,
                            .rewards = {{.values = rewards_, .on = reward_on_}},
                            .row_starts = row_starts_,
                            .next_states = next_states_,
                            .probabilities = probabilities_},
                           options);
  }

 private:
  detail::Monitor* monitor_ = detail::cancelling_monitor();
  std::int64_t num_states_;
  RewardOn reward_on_;
  std::vector<StateIndex> states_;
  std::vector<ActionIndex> actions_;
  std::vector<std::int64_t> row_starts_{0};
  std::vector<StateIndex> next_states_;
  std::vector<double> probabilities_;
  std::vector<double> rewards_;
};

}  // namespace bellmanite::problems

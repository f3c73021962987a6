#pragma once

#include <span>

#include "base/team.hpp"
#include "bellmanite/policy.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// A caller's policy, checked against a model.
class PolicyView {
 public:
  /// One block of the policy, which starts at `offset`.
  PolicyView(const Model& model, const Policy& policy, std::int64_t offset = 0);
  /// The same, refusing a policy that is more than one block.
  static PolicyView whole(const Model& model, const Policy& policy);

  /// The length of a block for this model, and of the whole policy.
  static std::int64_t block_size(const Model& model, const Policy& policy);
  static std::int64_t size_of(const Policy& policy);

  /// Calls visit(pair, weight) for the pairs that the policy may take in a state, and returns the
  /// sum of the weights, by which they are to be divided.
  template <typename Visit>
  double for_each(StateIndex state, const Visit& visit) const {
    if (model_.num_pairs(state) == 0) return 1;
    if (deterministic()) {
      visit(chosen_pair(state), 1.0);
      return 1;
    }
    const double sum = checked_sum(state);
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      if (probabilities_[pair] > 0) visit(pair, probabilities_[pair]);
    }
    return sum;
  }

  [[nodiscard]] bool deterministic() const { return !actions_.empty(); }
  /// The action of each state that is likeliest.
  void likeliest(std::span<ActionIndex> out) const;
  /// Of a deterministic policy, in a state that has actions.
  [[nodiscard]] PairIndex chosen_pair(StateIndex state) const;

 private:
  [[nodiscard]] double checked_sum(StateIndex state) const;

  const Model& model_;
  std::span<const ActionIndex> actions_;
  std::span<const double> probabilities_;
};

/// Refuses a policy's pair if its reward is infinite.
void check_available(const Model& model, StateIndex state, PairIndex pair,
                     std::span<const double> rewards);

/// The Markov chain that a policy makes of a model: one action for each state that had any, and
/// one reward, from `rewards`. The model must outlive it.
Model follow(const Model& model, const PolicyView& policy, std::span<const double> rewards,
             const RewardFacts& facts, Team& team);

}  // namespace bellmanite::detail

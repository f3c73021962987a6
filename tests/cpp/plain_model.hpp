#pragma once

// A model as nested vectors, which the oracle reads and the library is given.

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite::tests {

inline constexpr double kInf = std::numeric_limits<double>::infinity();

struct Choice {
  /// -inf makes it unavailable.
  double reward = 0;
  std::map<StateIndex, double> outcomes;
};

/// The choices of each state, to be maximised. An action is a position among them.
using PlainModel = std::vector<std::vector<Choice>>;

struct SparseArrays {
  /// A sign of -1 turns the rewards into costs.
  explicit SparseArrays(const PlainModel& model, double sign = 1) : num_states(std::ssize(model)) {
    for (StateIndex state = 0; state < num_states; ++state) {
      for (ActionIndex action = 0; action < std::ssize(model[state]); ++action) {
        states.push_back(state);
        actions.push_back(action);
        rewards.push_back(sign * model[state][action].reward);
        for (const auto& [next, probability] : model[state][action].outcomes) {
          next_states.push_back(next);
          probabilities.push_back(probability);
        }
        row_starts.push_back(static_cast<std::int32_t>(next_states.size()));
      }
    }
    zeros.resize(rewards.size());
  }

  /// The second reward is finite, so that the model keeps the pairs that the first rules out.
  [[nodiscard]] PairArrays view() const {
    return {.num_states = num_states,
            .states = std::span(states),
            .actions = std::span(actions),
            .rewards = {{.values = rewards}, {.values = zeros, .name = "nothing"}},
            .row_starts = std::span(row_starts),
            .next_states = std::span(next_states),
            .probabilities = probabilities};
  }

  std::int64_t num_states;
  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<double> rewards;
  std::vector<double> zeros;
  std::vector<std::int32_t> row_starts{0};
  std::vector<StateIndex> next_states;
  std::vector<double> probabilities;
};

inline Mdp to_mdp(const PlainModel& model, double sign = 1) {
  return Mdp::from_pairs(SparseArrays(model, sign).view());
}

}  // namespace bellmanite::tests

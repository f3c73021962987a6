#pragma once

// The array forms that a model is made from. They only view the caller's memory.

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bellmanite/labels.hpp"

namespace bellmanite {

/// Integers of either width, as NumPy and SciPy hand them out.
using Integers = std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>>;

/// What every way of making a model accepts. States are given by position.
struct ModelOptions {
  /// Empty means 0..n-1.
  Labels state_labels{};
  /// Empty means 0 up to the largest action used.
  Labels action_labels{};
  /// States that end the process and are worth 0. Any actions given for them are dropped.
  std::vector<StateIndex> terminal{};
  /// The probability of starting in each state; empty if there is no start distribution.
  std::vector<double> start{};
  std::map<std::string, std::vector<StateIndex>> state_sets{};
  /// Rescales rows of any positive sum. Otherwise a sum must be within 1e-5 of 1.
  bool normalize = false;
  /// Makes it a model in continuous time: the probabilities given are rates, and the rewards are
  /// earned for each unit of time. A negative rate from a state to itself, as on the diagonal of a
  /// generator matrix, is passed over.
  bool rates = false;
  /// 0 means one for each core.
  int threads = 0;
};

enum class RewardOn : std::uint8_t { kState, kPair, kTransition };

/// One reward structure. -inf, or +inf for a cost, marks an action as unavailable.
struct RewardArray {
  /// One number for each state, each pair, or each entry of the transition probabilities.
  std::span<const double> values{};
  RewardOn on = RewardOn::kPair;
  std::string name = "reward";
};

/// One row of transition probabilities for each state-action pair, in any order.
struct PairArrays {
  std::int64_t num_states = 0;
  Integers states{};
  Integers actions{};
  /// The first is the default. None means a reward of 0.
  std::vector<RewardArray> rewards{};
  /// Compressed sparse rows. With both empty, `probabilities` is dense, row after row.
  Integers row_starts{};
  Integers next_states{};
  std::span<const double> probabilities{};
  /// Set this to something that keeps `next_states` and `probabilities` alive, and a large model
  /// may share them instead of copying them. Using the model after they have changed is an
  /// InputError.
  std::shared_ptr<const void> owner{};
};

/// A table with one row for each transition, in any order. Repeated next states add up.
struct RowArrays {
  std::int64_t num_states = 0;
  Integers states{};
  Integers actions{};
  Integers next_states{};
  std::span<const double> probabilities{};
  /// On transitions or on states.
  std::vector<RewardArray> rewards{};
};

enum class Layout : std::uint8_t {
  kActionStateState,  ///< P[a][s][s']
  kStateActionState,  ///< P[s][a][s']
};

/// Dense arrays in which every state has every action.
struct DenseArrays {
  std::int64_t num_states = 0;
  std::int64_t num_actions = 0;
  std::span<const double> probabilities{};
  /// R[s], R[s][a] in either layout, or laid out like `probabilities`.
  std::vector<RewardArray> rewards{};
  Layout layout = Layout::kActionStateState;
};

}  // namespace bellmanite

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/labels.hpp"
#include "bellmanite/model_input.hpp"

namespace bellmanite {

namespace detail {
struct Model;
}

/// One row of a transition table.
struct Row {
  Label state;
  Label action;
  Label next_state;
  double probability = 1;
  double reward = 0;
};

/// One thing that can happen after an action.
struct Outcome {
  Label next_state;
  double probability = 1;
  double reward = 0;
};

/// An outcome as the model stores it.
struct Branch {
  StateIndex next_state = 0;
  double probability = 0;
  double reward = 0;
};

/// The pairs `begin` up to, and without, `end`.
struct PairRange {
  PairIndex begin = 0;
  PairIndex end = 0;
};

struct ModelSummary {
  std::int64_t states = 0;
  std::int64_t actions = 0;
  std::int64_t pairs = 0;
  std::int64_t transitions = 0;
  std::int64_t terminal_states = 0;
  /// The largest distance from 1 of a row's sum, before the row was rescaled.
  double largest_correction = 0;
  /// Whether the model reads the caller's arrays instead of a copy.
  bool shares_arrays = false;
};

/// A model as plain arrays that `Mdp::from_pairs` takes back, with the options to go with them.
struct ModelArrays {
  struct Reward {
    std::string name;
    RewardOn on = RewardOn::kPair;
    std::vector<double> values;
  };
  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<std::int64_t> row_starts;
  std::vector<StateIndex> next_states;
  std::vector<double> probabilities;
  std::vector<Reward> rewards;
  ModelOptions options;
};

/// A finite Markov decision process: immutable, cheap to copy, and safe to use from many threads.
///
/// Each state has its own actions, and a state without any is terminal and worth 0. Rows that sum
/// to within 1e-5 of 1 are rescaled, repeated next states add up, and zero probabilities are
/// dropped. Anything else that is wrong is an InputError that names the state and action.
///
/// Limits: 2^31 - 1 states, as many actions, and as many next states for one pair. The numbers of
/// pairs and of transitions are limited by memory alone.
class Mdp {
 public:
  /// Integer labels are sorted; other labels keep their order of first appearance.
  /// MdpBuilder does the same a row at a time, and takes the rest of a model as well.
  static Mdp from_rows(std::span<const Row> rows);
  static Mdp from_rows(const RowArrays& rows, const ModelOptions& options = {});
  static Mdp from_pairs(const PairArrays& pairs, const ModelOptions& options = {});
  static Mdp from_arrays(const DenseArrays& arrays, const ModelOptions& options = {});
  /// Explores what is reachable from `start`, and refuses to go beyond `max_states`.
  static Mdp from_function(
      const Label& start, const std::function<std::vector<Label>(const Label& state)>& actions,
      const std::function<std::vector<Outcome>(const Label& state, const Label& action)>& outcomes,
      std::int64_t max_states = 10'000'000);

  [[nodiscard]] const Labels& states() const;
  [[nodiscard]] const Labels& actions() const;
  [[nodiscard]] StateIndex num_states() const;
  [[nodiscard]] PairIndex num_pairs() const;
  [[nodiscard]] ModelSummary summary() const;

  /// These two throw InputError for an unknown label.
  [[nodiscard]] StateIndex state_index(const Label& state) const;
  [[nodiscard]] ActionIndex action_index(const Label& action) const;

  [[nodiscard]] PairRange pairs_of(StateIndex state) const;
  [[nodiscard]] bool is_terminal(StateIndex state) const;
  [[nodiscard]] StateIndex state_of(PairIndex pair) const;
  [[nodiscard]] ActionIndex action_of(PairIndex pair) const;
  [[nodiscard]] std::optional<PairIndex> find_pair(StateIndex state, ActionIndex action) const;
  /// The state, and the action, of every pair.
  [[nodiscard]] std::vector<StateIndex> pair_states() const;
  [[nodiscard]] std::vector<ActionIndex> pair_actions() const;
  /// Sorted by next state. Here and below, an empty name means the first reward.
  [[nodiscard]] std::vector<Branch> branches(PairIndex pair, std::string_view reward = {}) const;

  [[nodiscard]] std::vector<std::string> reward_names() const;
  /// The expected reward of every pair.
  [[nodiscard]] std::span<const double> rewards(std::string_view reward = {}) const;
  /// In continuous time, the mean time until each pair's next jump; otherwise empty. The model's
  /// probabilities and rewards are then those of one jump.
  [[nodiscard]] std::span<const double> durations() const;
  /// The probability of starting in each state; empty if the model has no start distribution.
  [[nodiscard]] std::span<const double> start() const;
  [[nodiscard]] const std::map<std::string, std::vector<StateIndex>>& state_sets() const;

  [[nodiscard]] ModelArrays to_arrays() const;

  /// For the library's own layers.
  explicit Mdp(std::shared_ptr<const detail::Model> model);
  [[nodiscard]] const detail::Model& model() const { return *model_; }

 private:
  std::shared_ptr<const detail::Model> model_;
};

}  // namespace bellmanite

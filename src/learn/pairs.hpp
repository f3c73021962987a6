#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "learn/archive.hpp"
#include "learn/model_simulator.hpp"

namespace bellmanite::learn::detail {

/// The state-action pairs of an environment with numbered states, and which are available: a
/// model's own, or else every action in every state, under the mask last seen there. An environment
/// without numbered states has none.
class Pairs {
 public:
  explicit Pairs(const Environment& environment);
  /// Every one of so many choices in every state.
  Pairs(StateIndex states, ActionIndex actions);

  [[nodiscard]] StateIndex num_states() const { return states_; }
  [[nodiscard]] ActionIndex num_actions() const { return actions_; }
  [[nodiscard]] PairIndex size() const { return first(states_); }
  [[nodiscard]] PairIndex first(StateIndex state) const {
    return simulator_ != nullptr ? simulator_->model().first_pair[state]
                                 : std::int64_t{state} * actions_;
  }
  [[nodiscard]] ActionIndex action(StateIndex state, PairIndex pair) const {
    const std::int64_t choice = pair - first(state);
    return simulator_ != nullptr ? simulator_->model().action_at(state, choice)
                                 : static_cast<ActionIndex>(choice);
  }
  [[nodiscard]] std::optional<PairIndex> find(StateIndex state, ActionIndex wanted) const {
    if (simulator_ != nullptr) return simulator_->model().find_pair(state, wanted);
    if (wanted < 0 || wanted >= actions_) return std::nullopt;
    return first(state) + wanted;
  }
  /// Whether episodes are known to terminate there.
  [[nodiscard]] bool ends_in(StateIndex state) const {
    return simulator_ != nullptr && simulator_->ends_in(state);
  }
  [[nodiscard]] bool all_available() const { return unavailable_.empty(); }
  [[nodiscard]] bool available(PairIndex pair) const {
    return unavailable_.empty() || unavailable_[pair] == 0;
  }
  [[nodiscard]] const ModelSimulator* simulator() const { return simulator_; }
  /// "state lobby", and "state lobby, action stairs".
  [[nodiscard]] std::string place(StateIndex state) const;
  [[nodiscard]] std::string place(StateIndex state, ActionIndex of_action) const;

  void check(StateIndex state) const {
    if (state < 0 || state >= states_) [[unlikely]] {
      refuse("there is no state {}; the states are 0 to {}", state, states_ - 1);
    }
  }
  /// Takes note of a state's mask, and says whether it has changed.
  bool note(StateIndex state, std::span<const std::uint8_t> mask) {
    return simulator_ == nullptr && !mask.empty() && remask(state, mask);
  }
  void transfer(Archive& archive);

 private:
  bool remask(StateIndex state, std::span<const std::uint8_t> mask);

  const ModelSimulator* simulator_ = nullptr;
  StateIndex states_;
  ActionIndex actions_;
  /// Empty if there are none.
  std::vector<std::uint8_t> unavailable_;
};

}  // namespace bellmanite::learn::detail

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bellmanite/learn/temporal_options.hpp"
#include "learn/pairs.hpp"

namespace bellmanite::learn::detail {

/// Options that have been checked against an environment. The choices of a state are its actions,
/// as options that last one step, and then the options.
class OptionSet {
 public:
  OptionSet(std::span<const Option> options, bool primitives, const Pairs& pairs);

  [[nodiscard]] ActionIndex num_choices() const {
    return pairs_.num_actions() + static_cast<ActionIndex>(options_.size());
  }
  /// The pair that a choice takes in a state, if it can act there.
  [[nodiscard]] std::optional<PairIndex> pair_of(ActionIndex choice, StateIndex state) const {
    const ActionIndex option = choice - pairs_.num_actions();
    const auto pair = pairs_.find(state, option < 0 ? choice : options_[option].policy[state]);
    return pair && pairs_.available(*pair) ? pair : std::nullopt;
  }
  /// The chance that it stops on entering a state.
  [[nodiscard]] double stopping(ActionIndex choice, StateIndex state) const {
    const ActionIndex option = choice - pairs_.num_actions();
    const bool can_go_on = option >= 0 && !pairs_.ends_in(state) && pair_of(choice, state);
    return can_go_on ? options_[option].termination[state] : 1;
  }
  /// For each choice, whether it may start in a state.
  void offer(StateIndex state, std::span<std::uint8_t> mask) const;

 private:
  const Pairs& pairs_;
  /// Each with its termination spelled out.
  std::vector<Option> options_;
  std::vector<std::vector<bool>> starts_;
  bool primitives_;
};

}  // namespace bellmanite::learn::detail

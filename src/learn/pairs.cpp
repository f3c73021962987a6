#include "learn/pairs.hpp"

#include <algorithm>

namespace bellmanite::learn::detail {

Pairs::Pairs(StateIndex states, ActionIndex actions) : states_(states), actions_(actions) {}

Pairs::Pairs(const Environment& environment)
    : simulator_(ModelSimulator::behind(environment)),
      states_(environment.spaces().num_states),
      actions_(environment.spaces().num_actions) {
  if (simulator_ == nullptr || !environment.spaces().masked) return;
  for (PairIndex pair = 0; pair < size(); ++pair) {
    if (simulator_->available(pair)) continue;
    unavailable_.resize(size());
    unavailable_[pair] = 1;
  }
}

std::string Pairs::place(StateIndex state) const {
  return simulator_ != nullptr ? simulator_->model().place(state) : fmt::format("state {}", state);
}

std::string Pairs::place(StateIndex state, ActionIndex of_action) const {
  return simulator_ != nullptr ? simulator_->model().place(state, of_action)
                               : fmt::format("state {}, action {}", state, of_action);
}

bool Pairs::remask(StateIndex state, std::span<const std::uint8_t> mask) {
  const PairIndex begin = first(state);
  bool changed = false;
  for (ActionIndex action = 0; action < actions_; ++action) {
    changed |= available(begin + action) != (mask[action] != 0);
  }
  if (!changed) return false;
  if (std::ranges::count(mask, 0) == actions_) {
    refuse("{}: no action is available, yet the episode has not ended", place(state));
  }
  if (unavailable_.empty()) {
    require_memory(static_cast<double>(size()), "the masks of all states");
    unavailable_.resize(size());
  }
  std::ranges::transform(mask, unavailable_.begin() + begin, [](auto flag) { return flag == 0; });
  return true;
}

void Pairs::transfer(Archive& archive) {
  archive.same(states_, "numbered states");
  archive.same(actions_, "actions");
  archive.same(size(), "state-action pairs");
  if (simulator_ != nullptr) return;
  bool masked = !all_available();
  archive.flag(masked);
  std::vector<std::uint8_t> mask(actions_);
  for (StateIndex state = 0; masked && state < states_; ++state) {
    for (ActionIndex action = 0; action < actions_; ++action) {
      mask[action] = available(first(state) + action);
      archive.integer(mask[action], 0, 2);
    }
    remask(state, mask);
  }
}

}  // namespace bellmanite::learn::detail

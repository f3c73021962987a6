#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "bellmanite/mdp.hpp"

namespace bellmanite {

namespace detail {
class AliasTables;
}

/// What one step of a model led to.
struct Sample {
  StateIndex next_state = 0;
  /// That of the transition, where rewards depend on the next state.
  double reward = 0;
};

/// Draws a model's outcomes in constant time, however many a pair has. The caller brings 64 random
/// bits for each draw, so a sampler is immutable, cheap to copy, and safe to use from many threads.
/// It takes 32 bytes for each transition.
class Sampler {
 public:
  /// An empty name means the first reward.
  explicit Sampler(Mdp mdp, std::string_view reward = {});

  /// From the model's start distribution. Without one, each state that has actions is as likely.
  [[nodiscard]] StateIndex start(std::uint64_t bits) const;
  /// Throws InputError if the state lacks the action.
  [[nodiscard]] Sample step(StateIndex state, ActionIndex action, std::uint64_t bits) const;

 private:
  Mdp mdp_;
  std::shared_ptr<const detail::AliasTables> tables_;
};

}  // namespace bellmanite

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "bellmanite/communicator.hpp"
#include "bellmanite/labels.hpp"

namespace bellmanite::detail {

/// How one rank's states lie among all, and which values it trades with whom.
///
/// A rank's model has its own states and its ghosts: the states of others that its own can move to,
/// which have no actions there. They keep the order of their numbers in the whole model, so the own
/// ones are `begin`..`end`, with ghosts before and after.
struct Halo {
  /// `count` values from `first` on.
  struct Link {
    int peer;
    std::int64_t first;
    std::int64_t count;
  };

  /// On all ranks together. `bounds` has each rank's first state, and then the number of states.
  Halo(std::span<const StateIndex> bounds, std::vector<StateIndex> sorted_ghosts, Ranks& ranks);

  [[nodiscard]] StateIndex own_states() const { return end - begin; }
  [[nodiscard]] StateIndex size() const { return own_states() + std::ssize(ghosts); }
  [[nodiscard]] bool owns(StateIndex local) const { return local >= begin && local < end; }
  /// The position in the rank's model of the ghost at this position among the ghosts, and back.
  [[nodiscard]] StateIndex ghost_at(std::int64_t index) const {
    return static_cast<StateIndex>(index < begin ? index : index + own_states());
  }
  [[nodiscard]] StateIndex ghost_index(StateIndex local) const {
    return local < begin ? local : local - own_states();
  }
  /// The number in the whole model.
  [[nodiscard]] StateIndex global(StateIndex local) const {
    return owns(local) ? first_own + (local - begin) : ghosts[ghost_index(local)];
  }

  /// In the whole model.
  StateIndex first_own = 0;
  StateIndex begin = 0;
  StateIndex end = 0;
  std::vector<StateIndex> ghosts;
  /// Into `ghosts`.
  std::vector<Link> receives;
  /// The own states that each other rank needs, and the links into that list.
  std::vector<StateIndex> exported;
  std::vector<Link> sends;
};

/// The buffers for a halo's values.
class Exchange {
 public:
  Exchange(const Halo& halo, Team& team);

  /// Brings the ghosts of `vector` up to date, and does `meanwhile` as the messages travel.
  template <typename Number>
  void run(Number* vector, const std::function<void()>& meanwhile = {});

 private:
  const Halo& halo_;
  Team& team_;
  Buffer<double> outgoing_;
  Buffer<double> incoming_;
  std::vector<Communicator::Message> sends_;
  std::vector<Communicator::Message> receives_;
};

}  // namespace bellmanite::detail

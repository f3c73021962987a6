#pragma once

#include <numeric>
#include <vector>

#include "bellmanite/labels.hpp"

namespace bellmanite::detail {

/// A partition of 0..size-1, in which each starts alone.
class DisjointSets {
 public:
  explicit DisjointSets(StateIndex size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  /// The member that stands for the set.
  StateIndex root(StateIndex member) {
    while (parent_[member] != member) {
      parent_[member] = parent_[parent_[member]];
      member = parent_[member];
    }
    return member;
  }

  void join(StateIndex one, StateIndex other) {
    const StateIndex kept = root(one);
    parent_[root(other)] = kept;
  }

 private:
  std::vector<StateIndex> parent_;
};

}  // namespace bellmanite::detail

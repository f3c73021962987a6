#pragma once

#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// A yes or no for each state, or for each pair.
using Mask = std::vector<char>;

/// The largest sets of states that some policy stays in for ever while it visits them all.
struct EndComponents {
  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const StateIndex> operator[](std::size_t index) const {
    return std::span(states).subspan(starts[index], starts[index + 1] - starts[index]);
  }

  std::vector<StateIndex> states;
  std::vector<std::size_t> starts{0};
  /// The pairs that stay within their component.
  Mask pairs;
};

/// What can happen in a model, whatever the probabilities. Each question takes the pairs that a
/// policy may use, and gives choices as positions among a state's pairs.
class Graph {
 public:
  Graph(const Model& model, Monitor& monitor);

  /// The pairs for which test(pair) holds.
  template <typename Test>
  [[nodiscard]] Mask pairs_where(const Test& test) const {
    Mask mask(model_.num_pairs());
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) mask[pair] = test(pair) ? 1 : 0;
    return mask;
  }
  [[nodiscard]] StateIndex state_of(PairIndex pair) const { return state_of_[pair]; }
  /// The pairs that may lead to a state.
  [[nodiscard]] std::span<const PairIndex> sources(StateIndex state) const {
    return {sources_.data() + first_source_[state], sources_.data() + first_source_[state + 1]};
  }

  [[nodiscard]] EndComponents end_components(Mask allowed) const;

  /// The states that may get to the goal, with a choice that brings each a step nearer.
  Mask possibly(const Mask& allowed, Mask goal, std::span<std::int32_t> choices) const;
  /// The states that can get to the goal with probability 1, and choices that do.
  Mask almost_surely(Mask allowed, const Mask& goal, std::span<std::int32_t> choices) const;

 private:
  class Pruning;

  const Model& model_;
  Monitor& monitor_;
  Buffer<StateIndex> state_of_;
  /// Whether a pair may leave its state.
  Mask moves_;
  /// For each state, the pairs that may lead to it.
  Buffer<std::int64_t> first_source_;
  Buffer<PairIndex> sources_;
};

}  // namespace bellmanite::detail

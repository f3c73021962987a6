#pragma once

#include <span>
#include <vector>

#include "analysis/course.hpp"

namespace bellmanite::detail {

/// The Markov chain of a course without a horizon, on the states that it visits. A discount is a
/// chance to end.
class Chain {
 public:
  Chain(const Course& course, Context& context);

  /// Calls visit(next_state, probability), but not for the state itself.
  template <typename Visit>
  void for_each_move(StateIndex state, const Visit& visit) const {
    if (model_.num_pairs(state) == 0) return;
    model_.transitions.for_each(model_.first_pair[state], [&](StateIndex next, double probability) {
      if (next != state) visit(next, kept_[state] * probability);
    });
  }
  /// The chance to end in a state, at each step there.
  [[nodiscard]] double lost(StateIndex state) const { return lost_[state]; }
  [[nodiscard]] double duration(StateIndex state) const { return duration_[state]; }
  /// Bounds the relative error of all these.
  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] std::int64_t longest_row() const { return model_.transitions.longest_row; }

  /// The strongly connected components, each before those that it leads to.
  [[nodiscard]] StateIndex num_components() const {
    return static_cast<StateIndex>(closed_.size());
  }
  /// Ascending.
  [[nodiscard]] std::span<const StateIndex> members(StateIndex component) const {
    return {members_.data() + starts_[component], members_.data() + starts_[component + 1]};
  }
  /// -1 for a state that is not visited.
  [[nodiscard]] StateIndex component_of(StateIndex state) const { return component_[state]; }
  /// Whether no move leaves it.
  [[nodiscard]] bool closed(StateIndex component) const { return closed_[component] != 0; }

  /// Those that the policy may take in the states that it visits. Ascending.
  std::vector<PairIndex> pairs;

 private:
  void write_rows(const Course& course, const Mask& visited, Team& team);
  void find_components(const Mask& visited, Monitor& monitor);

  Model model_;
  std::vector<double> kept_;
  std::vector<double> lost_;
  std::vector<double> duration_;
  double error_ = 0;
  std::vector<StateIndex> component_;
  std::vector<StateIndex> members_;
  std::vector<StateIndex> starts_;
  Mask closed_;
};

}  // namespace bellmanite::detail

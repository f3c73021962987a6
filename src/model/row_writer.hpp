#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/rounding.hpp"
#include "base/team.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// Writes the pairs of a model that is derived from another, state by state.
class RowWriter {
 public:
  /// The numbers of pairs and entries need only be large enough.
  RowWriter(StateIndex states, std::int64_t pairs, std::int64_t entries)
      : first_pair_(states + std::int64_t{1}),
        starts_(pairs + 1),
        next_(entries),
        probability_(entries) {
    first_pair_[0] = starts_[0] = 0;
  }

  void add(StateIndex next, double weight) { row_.emplace_back(next, weight); }
  void drop_row() { row_.clear(); }

  /// Sorts and merges the weights, and divides them by `total`, which is about their sum.
  void end_row(double total) {
    if (!std::ranges::is_sorted(row_)) std::ranges::sort(row_);
    const std::int64_t first = starts_[pairs_];
    std::int64_t end = first;
    for (const auto& [next, weight] : row_) {
      if (end == first || next_[end - 1] != next) {
        next_[end] = next;
        probability_[end++] = 0;
      }
      probability_[end - 1] += weight;
    }
    for (std::int64_t i = first; i < end; ++i) {
      probability_[i] =
          std::max(probability_[i] / total, std::numeric_limits<double>::denorm_min());
    }
    most_merged_ = std::max(most_merged_, std::ssize(row_) - (end - first));
    starts_[++pairs_] = end;
    row_.clear();
  }

  void end_state() {
    terminal_states_ += static_cast<std::int64_t>(first_pair_[states_] == pairs_);
    first_pair_[++states_] = pairs_;
  }

  [[nodiscard]] PairIndex pairs() const { return pairs_; }

  /// `error` bounds the relative error of the weights. The model has no rewards yet.
  Model finish(double error, bool seek_shapes, Team& team) && {
    Model model;
    model.states = Labels::range(states_);
    model.terminal_states = terminal_states_;
    model.first_pair = std::move(first_pair_);
    if (starts_.size() > pairs_ + 1) {
      starts_ = Buffer<std::int64_t>(std::span<const std::int64_t>(starts_).first(pairs_ + 1));
    }
    model.transitions = own_rows(std::move(starts_), std::move(next_), std::move(probability_),
                                 states_, seek_shapes, team);
    // What each entry may be off by, their sum may be too.
    model.transitions.relative_error +=
        2 * (error + static_cast<double>(most_merged_ + 1) * kRoundoff);
    return model;
  }

 private:
  Buffer<PairIndex> first_pair_;
  Buffer<std::int64_t> starts_;
  Buffer<StateIndex> next_;
  Buffer<double> probability_;
  StateIndex states_ = 0;
  PairIndex pairs_ = 0;
  std::int64_t terminal_states_ = 0;
  std::int64_t most_merged_ = 0;
  std::vector<std::pair<StateIndex, double>> row_;
};

}  // namespace bellmanite::detail

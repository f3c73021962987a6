#pragma once

#include <span>
#include <vector>

#include "structured/draws.hpp"

namespace bellmanite::detail::structured {

/// How a point, which is a combination of all that is still needed, gets through one stage.
struct Passage {
  Passage(const Structure& structure, std::size_t stage);

  Projection row;
  /// The next point is carried(point) + written(column). After the last stage it is a state.
  Projection carried;
  Projection written;
};

/// The point at which a step begins.
class Entrance {
 public:
  explicit Entrance(const Structure& structure);
  std::int64_t operator()(StateIndex state, ActionIndex action) const {
    return from_state_(state) + from_action_(action);
  }

 private:
  Projection from_state_;
  Projection from_action_;
};

/// The rows of the flat table, by following each pair forwards through the rules.
class Paths {
 public:
  struct Pair {
    StateIndex state;
    ActionIndex action;
  };
  /// Each next state once, in order, with the mean reward of the ways there.
  using Row = std::vector<Branch>;

  explicit Paths(const Structure& structure);

  /// A forbidden pair's row is empty.
  std::vector<Row> rows(std::span<const Pair> pairs);

  /// Bounds the relative error of the probabilities so far, and that of each reward beside the sum
  /// of its terms' sizes.
  [[nodiscard]] double relative_error() const;
  /// Bounds the sum of the sizes of the rewards that cancel in a pair's mean.
  [[nodiscard]] double cancelled() const;

 private:
  struct Path {
    std::int64_t point;
    double probability;
    double reward;
  };
  void advance(std::size_t stage, std::vector<std::vector<Path>>& paths);
  void merge(std::vector<Path>& paths);

  Entrance entrance_;
  std::vector<Passage> passages_;
  std::vector<RuleCaller> callers_;
  std::int64_t most_merged_ = 0;
};

}  // namespace bellmanite::detail::structured

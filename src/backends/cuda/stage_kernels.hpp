#pragma once

// The kernels that follow a structured model's plan; see structured/plan.hpp. Adjacent threads take
// adjacent lanes of a pass, so they share a row of its table and read one stretch of its input.

#include <cstdint>

#include "backends/cuda/row_kernels.hpp"

namespace bellmanite::cuda {

/// Positions in all the arrays of a pass, or the steps between them.
struct Place {
  std::int64_t row = 0;
  std::int64_t in = 0;
  std::int64_t out = 0;
  std::int64_t action = 0;
  std::int64_t range = 0;

  constexpr void add(const Place& step, std::int64_t times = 1) {
    *this = {row + times * step.row, in + times * step.in, out + times * step.out,
             action + times * step.action, range + times * step.range};
  }
};

/// Leaves the quotient, and returns the remainder. A GPU divides 32 bits several times faster.
constexpr std::int64_t divide(std::int64_t& index, std::int64_t count) {
  const std::int64_t whole = index;
  index = (whole | count) >> 32 == 0
              ? static_cast<std::uint32_t>(whole) / static_cast<std::uint32_t>(count)
              : whole / count;
  return whole - index * count;
}

/// Nested loops, the last innermost. There is at least one.
struct Nest {
  struct Loop {
    std::int64_t count;
    Place step;
  };

  [[nodiscard]] constexpr Place at(std::int64_t index, Place found = {}) const {
    for (int i = depth - 1; i > 0; --i) found.add(loops[i].step, divide(index, loops[i].count));
    found.add(loops[0].step, index);
    return found;
  }

  const Loop* loops = nullptr;
  int depth = 0;
};

/// A stage's table, and the values after it.
struct StageRows {
  /// One part's share of sign * reward + the expectation. NaN if the row is forbidden.
  [[nodiscard]] constexpr double q(const Place& at, int part = 0, int parts = 1) const {
    double sum = part == 0 ? sign * rewards[at.row] : 0;
    if (starts == nullptr) return part == 0 ? sum + in[at.in] : 0;
    const std::int64_t end = starts[at.row + 1];
    for (std::int64_t entry = starts[at.row] + part; entry < end; entry += parts) {
      sum += probabilities[entry] * in[at.in + columns[entry] * pitch];
    }
    return sum;
  }

  const double* rewards;
  /// Null if the stage writes nothing.
  const std::int64_t* starts;
  const std::int32_t* columns;
  const double* probabilities;
  const double* in;
  std::int64_t pitch;
  double sign;
};

/// For each next state of a slice: its discounted value, where the last pass reads it.
struct CopyValues {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t item, const Lanes& /*one*/, Result&) const {
    const Place at = states.at(item, origin);
    out[at.out] = discount * values[at.in];
  }

  Nest states;
  Place origin;
  double discount;
  const double* values;
  double* out;
};

/// For each row and lane of a later pass.
struct RunStage {
  using Result = Nothing;

  struct Reached {
    std::int64_t begin;
    std::int64_t end;
  };

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t item, const Lanes& threads, Result&) const {
    const std::int64_t lane = divide(item, lane_count);
    Place at = rows.at(item, origin);
    if (reached != nullptr && (lane < reached[at.range].begin || lane >= reached[at.range].end)) {
      return;
    }
    at.in += lane;
    const double q = threads.fold(
        1, [&](int part, int parts, const Lanes& /*alone*/) { return table.q(at, part, parts); });
    if (threads.leads()) out[at.out + lanes.at(lane).out] = q;
  }

  StageRows table;
  Nest rows;
  Nest lanes;
  std::int64_t lane_count;
  Place origin;
  /// Null if all lanes are.
  const Reached* reached;
  double* out;
};

/// For each state of a slice: raises its best Q to that of the slice's actions.
struct ChooseAction {
  using Result = Nothing;

  /// What an action adds to a state's Place.
  struct Action {
    std::int64_t in;
    std::int64_t row;
    std::int64_t number;
  };

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t item, const Lanes& threads, Result&) const {
    const Place state = states.at(item, origin);
    Best best = threads.fold(1, [&](int part, int parts, const Lanes& /*alone*/) {
      Best own;
      for (std::int64_t i = part; i < action_count; i += parts) {
        const Action action = actions[i];
        own += {table.q({.row = state.row + action.row, .in = state.in + action.in}),
                state.action + action.number};
      }
      return own;
    });
    if (!threads.leads()) return;
    best += {best_q[state.out], best_action[state.out]};
    best_q[state.out] = best.q;
    best_action[state.out] = static_cast<std::int32_t>(best.choice);
  }

  StageRows table;
  Nest states;
  Place origin;
  const Action* actions;
  std::int64_t action_count;
  double* best_q;
  std::int32_t* best_action;
};

/// For each state of a slice: Q of the policy's action, if that is in the slice.
struct FollowAction {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t item, const Lanes& /*one*/, Result&) const {
    const Place state = states.at(item, origin);
    const Place action = actions.at(policy[state.out]);
    if (action.action != origin.action) return;
    out[state.out] = table.q({.row = state.row + action.row, .in = state.in + action.in});
  }

  StageRows table;
  Nest states;
  Nest actions;
  Place origin;
  const std::int32_t* policy;
  double* out;
};

/// For each state: adds the shift, and takes over the best action. It counts those that change.
struct FinishBackup {
  using Result = Moves;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t i, const Lanes& /*one*/, Result& moves) const {
    out[i] += shift;
    moves.take(values[i], out[i], choices[i] != best_action[i]);
    choices[i] = best_action[i];
  }

  const double* values;
  double shift;
  const std::int32_t* best_action;
  double* out;
  std::int32_t* choices;
};

}  // namespace bellmanite::cuda

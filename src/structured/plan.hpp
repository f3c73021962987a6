#pragma once

// How a backup runs through a model's stages, as plain numbers that any back end can follow.
//
// It goes backwards. The next states' values, discounted, are copied into the last pass's input.
// Each pass multiplies its input by its stage's sparse matrix, adds the rewards, and so makes the
// input of the pass before. The first pass makes Q, and keeps only each state's largest.
//
// An input is a matrix. Its lanes are the combinations of the variables that the stage leaves
// alone, side by side in memory, so the product runs along them. To keep the inputs small, some
// states and choices are fixed by outer loops: the slices. A pass is run again only when a slice
// that it depends on moves, so they cost no arithmetic.

#include <vector>

#include "structured/schedule.hpp"

namespace bellmanite::detail::structured {

/// Positions in all the arrays of a pass, or the steps between them.
struct Offsets {
  /// In the stage's table.
  std::int64_t row = 0;
  std::int64_t in = 0;
  /// For the first pass, the state.
  std::int64_t out = 0;
  std::int64_t action = 0;
  /// In Pass::ranges.
  std::int64_t range = 0;

  void add(const Offsets& step, std::int64_t times) {
    row += times * step.row;
    in += times * step.in;
    out += times * step.out;
    action += times * step.action;
    range += times * step.range;
  }
  friend bool operator==(const Offsets&, const Offsets&) = default;
};

struct Loop {
  std::int64_t count = 1;
  Offsets step;
};

/// Nested loops, the last innermost. There is at least one.
class Loops {
 public:
  /// Adds an inner loop. One that just continues the last is merged with it.
  void add(const Loop& loop);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::span<const Loop> list() const { return loops_; }
  [[nodiscard]] const Loop& inner() const { return loops_.back(); }
  [[nodiscard]] Offsets at(std::int64_t index) const;

  /// Calls run(offsets, count) for the stretches of the inner loop within begin..end.
  void for_runs(const Offsets& origin, std::int64_t begin, std::int64_t end,
                const auto& run) const {
    while (begin < end) {
      Offsets first = at(begin);
      first.add(origin, 1);
      const std::int64_t count = std::min(end - begin, inner().count - begin % inner().count);
      run(first, count);
      begin += count;
    }
  }

 private:
  std::vector<Loop> loops_{Loop{}};
  std::int64_t size_ = 1;
};

struct LaneRange {
  std::int64_t begin;
  std::int64_t end;
};

/// For each of `rows` and `lanes`:
/// out[row.out + lane.out] = reward[row.row] + sum of p * in[row.in + column * pitch + lane].
struct Pass {
  std::size_t stage = 0;
  /// In the first pass, both have the choices innermost.
  Loops rows;
  Loops lanes;
  /// Of the first pass: the combinations of the choices that are among those.
  std::int64_t choice_rows = 1;
  std::int64_t choice_lanes = 1;
  std::int64_t pitch = 1;
  std::int64_t input_size = 0;
  /// What a step in each slice adds, for the outer slices that the pass depends on.
  std::vector<Offsets> slice_steps;
  /// The lanes that can be reached, by row.range. Empty means all.
  std::vector<LaneRange> ranges;
};

struct Plan {
  /// The size of each sliced variable, outermost first.
  std::vector<std::int64_t> slices;
  /// Not empty if the outermost slice goes round a cycle whatever happens, as a weekday does: the
  /// position that follows each. The stage that moves it then has no pass.
  std::vector<std::int32_t> cycle;
  /// Of that variable, among the states.
  std::int64_t cycle_stride = 0;

  /// From the next states, at `in`, to the last pass's input.
  Loops copy;
  std::vector<Offsets> copy_steps;
  std::vector<Pass> passes;

  /// The first pass with one action for each state: the states of a slice, and all the actions,
  /// whose `action` is only their part in the slices.
  Loops states;
  Loops actions;

  /// Rough times of a backup, and of one under a fixed policy, in nanoseconds.
  double cost = 0;
  double policy_cost = 0;

  [[nodiscard]] double workspace_bytes() const;
};

/// The order of a backup. For each slice it calls copy(offsets) and later_pass(index, offsets)
/// where their results are stale, and then first_pass(offsets). With a position, it does so only
/// for the states that have it in the plan's cycle.
void walk_slices(const Plan& plan, std::optional<std::int32_t> position, const auto& copy,
                 const auto& later_pass, const auto& first_pass) {
  std::vector<std::int64_t> positions(plan.slices.size());
  const auto origin_of = [&](std::span<const Offsets> steps) {
    Offsets origin;
    for (std::size_t slice = 0; slice < steps.size(); ++slice)
      origin.add(steps[slice], positions[slice]);
    return origin;
  };
  if (position) positions[0] = *position;
  // A pass is run again if it depends on at least this many slices.
  std::size_t stale_from = 0;
  while (true) {
    if (plan.copy_steps.size() >= stale_from) {
      Offsets origin = origin_of(plan.copy_steps);
      if (!plan.cycle.empty()) origin.in += plan.cycle[positions[0]] * plan.cycle_stride;
      copy(origin);
    }
    for (std::size_t pass = plan.passes.size() - 1; pass > 0; --pass) {
      const std::vector<Offsets>& steps = plan.passes[pass].slice_steps;
      if (steps.size() >= stale_from) later_pass(pass, origin_of(steps));
    }
    first_pass(origin_of(plan.passes.front().slice_steps));

    stale_from = positions.size();
    while (stale_from > 0 && ++positions[stale_from - 1] == plan.slices[stale_from - 1]) {
      positions[--stale_from] = 0;
    }
    if (stale_from <= (position ? 1 : 0)) return;
  }
}

Plan make_plan(const Structure& structure, const Schedule& schedule);
/// With sampled tables it serves only to estimate memory.
inline Plan make_plan(const Structure& structure, const Tables& tables) {
  return make_plan(structure, make_schedule(structure, tables));
}

}  // namespace bellmanite::detail::structured

#pragma once

// A policy's product in single precision, with a state in each lane.

#include "kernels/lanes.hpp"

namespace bellmanite::kernels {

template <typename Lanes>
SingleRange sweep_single(const SingleSweep& given, std::int64_t begin, std::int64_t end) {
  using Floats = typename Lanes::Floats;
  using Places = typename Lanes::Places;
  constexpr int kLanes = 2 * Lanes::kWidth;
  // Below this a residual no longer matters, and soon it would be a slow denormal.
  constexpr float kNegligible = 1e-20F;
  const SingleSweep with = given;
  Places lane_offsets{};
  for (int lane = 0; lane < kLanes; ++lane) lane_offsets[lane] = lane;
  Floats lows = Floats{} + static_cast<float>(kHuge);
  Floats highs = -lows;
  for (std::int64_t state = begin; state < end; state += kLanes) {
    const SingleColumn* column = with.columns + state / kSlice * with.width;
    const std::int64_t lane = state % kSlice;
    Floats sum{};
    for (std::int32_t i = 0; i < with.width; ++i, ++column) {
      const auto next = load<Lanes, Places>(column->next + lane);
      const std::int32_t first = column->next[lane];
      // In structured models, adjacent states mostly move to adjacent states.
      const Floats values = Lanes::all_equal(next, first + lane_offsets)
                                ? load<Lanes, Floats>(with.residual + first)
                                : Lanes::gather(with.residual, next);
      sum += load<Lanes, Floats>(column->probability + lane) * values;
    }
    const Floats x = load<Lanes, Floats>(with.x + state) +
                     (load<Lanes, Floats>(with.residual + state) - with.centre);
    sum = with.discount * (sum - with.centre);
    sum = greater<Lanes>(sum, -sum) < kNegligible ? Floats{} : sum;
    __builtin_memcpy(with.x + state, &x, sizeof x);
    __builtin_memcpy(with.next_residual + state, &sum, sizeof sum);
    lows = lesser<Lanes>(sum, lows);
    highs = greater<Lanes>(sum, highs);
  }
  SingleRange range{lows[0], highs[0]};
  for (int lane = 1; lane < kLanes; ++lane) {
    range = {lesser<Lanes, float>(lows[lane], range.low),
             greater<Lanes, float>(highs[lane], range.high)};
  }
  return range;
}

}  // namespace bellmanite::kernels

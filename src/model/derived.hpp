#pragma once

// Models that put a harder question in the terms of an easier one. Each has the pairs of the model
// that it comes from, and one reward.

#include <span>

#include "base/team.hpp"
#include "model/graph.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// Rewards for each pair, and what is known of them.
struct Payoff {
  std::span<const double> rewards;
  RewardFacts facts;
};

/// For a discount by pair, of which `common` is the largest: the rest of each pair's discount
/// becomes a chance of moving to one more state, the last, which is terminal. `kept` is each
/// discount, and `lost` its distance below `common`, both with this relative error.
Model with_common_discount(const Model& model, const Payoff& payoff, std::span<const double> kept,
                           std::span<const double> lost, double error, Team& team);

/// For pairs of different durations: the model seen at steps of the shortest, where a longer pair
/// mostly stays put (Schweitzer, 1971). Its rewards are for each unit of time, so its gain is too.
Model in_equal_steps(const Model& model, const Payoff& payoff, std::span<const double> durations,
                     double error, Team& team);

/// In a mask of the states where a question ends.
inline constexpr char kTarget = 1;
inline constexpr char kAvoided = 2;

/// For reachability in a number of steps: the stops are absorbing, and entering the target pays 1.
/// A pair whose reward was infinite gets `unavailable`.
Model stopped_at(const Model& model, const Mask& stops, std::span<const double> rewards,
                 double unavailable, Team& team);

}  // namespace bellmanite::detail

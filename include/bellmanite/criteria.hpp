#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "bellmanite/mdp.hpp"

namespace bellmanite {

/// The name of one of the model's state sets, or else the label of one state; or states by
/// position.
using StateSet = std::variant<std::string, std::vector<StateIndex>>;

/// V(s) = max_a [ r(s, a) + discount * sum_s' P(s' | s, a) V(s') ], for 0 <= discount <= 1.
/// A discount of 1 means Total(). In continuous time it is the discount over one unit of time.
struct Discounted {
  explicit Discounted(double factor) : discount(factor) {}
  /// A discount from 0 to 1 for each state-action pair, as a semi-Markov model has.
  static Discounted by_pair(std::vector<double> factors) {
    Discounted criterion(1);
    criterion.pair_discounts = std::move(factors);
    return criterion;
  }
  /// In continuous time: what comes at time t counts exp(-rate * t).
  static Discounted at_rate(double interest) {
    Discounted criterion(std::exp(-interest));
    criterion.rate = interest;
    return criterion;
  }

  double discount;
  std::vector<double> pair_discounts;
  std::optional<double> rate;
};

/// V_t(s) = max_a [ r_t(s, a) + discount * sum_s' P_t(s' | s, a) V_{t+1}(s') ] for the steps
/// t = 0..horizon-1, with 0 <= discount <= 1. A state without actions at step t is worth 0 then.
struct FiniteHorizon {
  explicit FiniteHorizon(std::int64_t steps, double factor = 1)
      : horizon(steps), discount(factor) {}
  std::int64_t horizon;
  double discount;
  /// V_horizon, by state. Empty means 0.
  std::vector<double> terminal_values;
  /// For transitions or rewards that vary: the model of each step, all with the same state and
  /// action labels. Empty means the solved model at every step.
  std::vector<Mdp> models;
  /// For rewards alone that vary: for each step, the reward of every pair of that step's model.
  /// Empty means the model's own.
  std::vector<std::vector<double>> rewards;
};

/// The sum of all rewards. An endless loop of free moves is worth 0, and a state may be worth +inf
/// or -inf. Where the sum has no limit, InputError names the states.
struct Total {
  /// Ends the sum in these states. A policy that may miss them is worth +inf, as in PRISM and
  /// Storm, or -inf if some rewards are negative and none positive.
  std::optional<StateSet> until{};
};

/// The probability of getting to `target`, without first entering `avoid`. Rewards play no part,
/// except that an infinite one makes its action unavailable. Exact 0 and 1 come from the graph.
struct Reach {
  StateSet target;
  std::optional<StateSet> avoid{};
  /// In at most this many steps. The solution then has the shape of a finite horizon's.
  std::optional<std::int64_t> within{};
};

/// The long-run reward for each step, called the gain; in continuous time, for each unit of time.
struct Average {
  /// For a semi-Markov model: the mean time that each state-action pair takes.
  std::vector<double> durations{};
};

using Criterion = std::variant<Discounted, FiniteHorizon, Total, Reach, Average>;

}  // namespace bellmanite

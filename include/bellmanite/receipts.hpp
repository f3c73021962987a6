#pragma once

#include <cstdint>
#include <vector>

#include "bellmanite/solution.hpp"

namespace bellmanite {

struct ReceiptLimits {
  /// The best so many actions of a state are listed.
  std::int32_t actions = 12;
  /// The best so many of those have their outcomes listed.
  std::int32_t itemised_actions = 12;
  /// The likeliest so many outcomes of an action are listed.
  std::int32_t outcomes = 8;
};

/// The explanations of many states as columns, which is how a table or a page takes them.
struct Receipts {
  /// For each state: the available actions, and those listed.
  std::vector<std::int32_t> actions_in_all;
  std::vector<std::int32_t> actions_listed;

  /// For each listed action. `optimal` is 0 or 1.
  std::vector<ActionIndex> action;
  std::vector<double> q;
  std::vector<double> gap;
  std::vector<std::int32_t> optimal;
  std::vector<std::int32_t> outcomes_in_all;
  std::vector<std::int32_t> outcomes_listed;

  /// For each listed outcome.
  std::vector<StateIndex> next_state;
  std::vector<double> probability;
  std::vector<double> reward;
  std::vector<double> future;
};

/// `Solution::explain_at` for the states `begin` up to, and without, `end`.
Receipts receipts(const Solution& solution, StateIndex begin, StateIndex end,
                  const ReceiptLimits& limits = {}, std::int64_t step = 0);

}  // namespace bellmanite

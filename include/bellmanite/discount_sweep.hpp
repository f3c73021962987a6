#pragma once

#include <cstdint>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite {

/// `below` is optimal in this state at the discount `low`, where `above` is proven not to be.
/// `above` is optimal at `high`.
struct PolicyChange {
  double low = 0;
  double high = 0;
  StateIndex state = 0;
  ActionIndex below = 0;
  ActionIndex above = 0;
};

struct DiscountSweep {
  /// Ascending.
  std::vector<double> discounts;
  /// A block of states for each discount. Where actions tie, the next discount's is kept.
  std::vector<double> values;
  DeterministicPolicy policies;
  /// For each discount.
  std::vector<double> error_bounds;
  /// By discount, and then by state.
  std::vector<PolicyChange> changes;
};

/// Solves at each discount, all below 1, and finds where the optimal policy changes. Without any,
/// it takes 17 from 0.1 to 0.999. An action that comes and goes between two neighbours is missed.
///
/// Changes are narrowed down by bisection to 1e-5 of 1 - discount, with up to `extra_solves` more
/// solves in all. By default a small model gets thousands, and one of millions of transitions none.
/// A gap with more changes than that can pay for is left as it is.
///
/// Unless `options` has a tolerance, values are solved to 1e-9 of the largest that the rewards
/// allow. Where doubles cannot prove the tolerance, `error_bounds` says what they can.
DiscountSweep sweep_discounts(const Mdp& mdp, std::vector<double> discounts = {},
                              const SolveOptions& options = {},
                              std::optional<std::int64_t> extra_solves = {});

}  // namespace bellmanite

#pragma once

#include <variant>
#include <vector>

#include "bellmanite/labels.hpp"

namespace bellmanite {

/// An action for each state. Entries for terminal states are ignored. Over a finite horizon it may
/// instead hold one such block for each step.
using DeterministicPolicy = std::vector<ActionIndex>;

struct StochasticPolicy {
  /// The probability of each state-action pair. A state's must sum to within 1e-5 of 1, and are
  /// rescaled. Over a finite horizon it may instead hold one such block for each step.
  std::vector<double> pair_probabilities;
};

using Policy = std::variant<DeterministicPolicy, StochasticPolicy>;

}  // namespace bellmanite

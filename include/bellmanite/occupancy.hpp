#pragma once

// Where a policy spends its time.

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bellmanite/criteria.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite {

struct DistributionOptions {
  /// The probability of starting in each state. Empty means the model's own start, or without one
  /// that each state with actions is as likely.
  std::vector<double> start{};
  /// The most that `Distribution::error_bound` may be.
  double atol = 1e-6;
  /// Also gives the share of each state-action pair.
  bool pairs = false;
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  /// Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

struct Distribution {
  /// By state. They sum to 1, and are exactly 0 wherever the graph says so.
  std::vector<double> probabilities;
  /// If asked for. States where the process has ended have no pairs to share theirs among.
  std::vector<double> pair_probabilities;
  /// The errors of all states add up to no more than this, rounding included.
  double error_bound = 0;
  /// Without a discount or a horizon, the sets of states that the process may stay in for ever. A
  /// state where it ends is one. With more than one, the answer depends on the start.
  std::int64_t recurrent_classes = 0;
  /// What ran, such as "elimination", in the order of first use.
  std::vector<std::string> techniques;
};

/// `DistributionOptions::atol` could not be proven.
class DistributionError : public std::runtime_error {
 public:
  DistributionError(const std::string& message, Distribution partial)
      : std::runtime_error(message), partial_(std::make_shared<Distribution>(std::move(partial))) {}

  /// The best that was reached, with a true bound.
  [[nodiscard]] const Distribution& distribution() const { return *partial_; }

 private:
  std::shared_ptr<const Distribution> partial_;
};

/// The share of its time that a policy spends in each state, weighed as the criterion weighs it:
///
///   Discounted               (1 - discount) sum_t discount^t P(s_t = s)
///   a horizon                the mean of P(s_t = s) over its steps, weighed by any discount
///   Total, Reach, Average    the limit of that mean
///
/// The process stays where the model or the criterion ends it. Periodic chains, and those with
/// several recurrent classes, need no special care. Each strongly connected component costs some
/// passes over its transitions if it mixes quickly, and otherwise a sparse elimination.
Distribution occupancy(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                       const DistributionOptions& options = {});

/// The long-run share of time in each state: `occupancy` for Average.
Distribution stationary_distribution(const Mdp& mdp, const Policy& policy,
                                     const DistributionOptions& options = {});

/// The states that the policy may get to before the criterion ends, however unlikely, in ascending
/// order. Of the options, `start` and `progress` count.
std::vector<StateIndex> visited_states(const Mdp& mdp, const Policy& policy,
                                       const Criterion& criterion = Average(),
                                       const DistributionOptions& options = {});

}  // namespace bellmanite

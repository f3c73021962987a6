#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "bellmanite/solution.hpp"
#include "model/graph.hpp"
#include "model/policy_model.hpp"
#include "solvers/timing.hpp"

namespace bellmanite::detail {

/// A model, a policy, a criterion and a start, checked against each other.
class Course {
 public:
  Course(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
         std::span<const double> given_start, Context& context);
  Course(const Course&) = delete;
  Course& operator=(const Course&) = delete;

  [[nodiscard]] const Model& model(std::int64_t step = 0) const;
  [[nodiscard]] PolicyView policy(std::int64_t step = 0) const;
  /// Whether a step has the model and the policy of the one before.
  [[nodiscard]] bool repeats(std::int64_t step) const;
  /// Whether the model or the criterion ends here.
  [[nodiscard]] bool ends_in(StateIndex state, std::int64_t step = 0) const {
    return (!stops.empty() && stops[state] != 0) || model(step).num_pairs(state) == 0;
  }

  [[nodiscard]] double kept(PairIndex pair) const {
    return timing.kept.empty() ? timing.discount : timing.kept[pair];
  }
  /// 1 - kept(pair), with all its digits.
  [[nodiscard]] double lost(PairIndex pair) const {
    return (1 - timing.discount) + (timing.kept.empty() ? 0 : timing.lost[pair]);
  }
  [[nodiscard]] double duration(PairIndex pair) const {
    return durations_.empty() ? 1 : durations_[pair];
  }

  /// The states that it may get to.
  [[nodiscard]] Mask visited(Monitor& monitor) const;

  /// Without values.
  Solution problem;
  Timing timing;
  Mask stops;
  std::optional<std::int64_t> horizon;
  /// Sums to 1.
  std::vector<double> start;

 private:
  const Policy& policy_;
  std::span<const double> durations_;
  /// Where each step's block of the policy starts. Empty if one serves all.
  std::vector<std::int64_t> offsets_;
};

}  // namespace bellmanite::detail

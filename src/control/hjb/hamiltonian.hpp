#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/rounding.hpp"
#include "base/team.hpp"
#include "control/hjb/stencil.hpp"

namespace bellmanite::detail::hjb {

/// States to choose controls at, each with the points of the grid whose differences stand for it.
struct Sites {
  struct Share {
    std::int32_t point;
    double weight;
  };

  /// The model's states from `begin` to `end`.
  static Sites on_grid(const Grid& grid, std::int64_t begin, std::int64_t end, double time);

  [[nodiscard]] std::int64_t size() const { return std::ssize(queries.regimes); }
  /// The nearest comes first.
  [[nodiscard]] std::span<const Share> shares_of(std::int64_t site) const {
    if (starts.empty()) return std::span(shares).subspan(site, 1);
    return std::span(shares).subspan(starts[site], starts[site + 1] - starts[site]);
  }

  Queries queries;
  std::vector<Share> shares;
  /// Empty if each site has one share.
  std::vector<std::int64_t> starts;
};

/// A control at a site, and how good it is.
struct Trial {
  /// Keeping to the constraints comes first.
  [[nodiscard]] bool beats(const Trial& other) const {
    return violation < other.violation || (violation == other.violation && score < other.score);
  }
  /// By more than this share of the terms in the score.
  [[nodiscard]] bool clearly_beats(const Trial& other, double share) const {
    if (violation != other.violation) return violation < other.violation;
    return score < other.score - share * std::max(magnitude, other.magnitude);
  }

  std::int32_t site = 0;
  /// The rate of jumps that break a constraint; infinite for an unavailable control.
  double violation = kInfinity;
  /// The cost plus the rate at which V changes, to be minimised, and the sum of their sizes.
  double score = kInfinity;
  double magnitude = 0;
  std::array<double, control::kMaxControls> control{};
};

/// The part of the discrete equation that depends on the control, for given values.
class Hamiltonian {
 public:
  Hamiltonian(const HjbProblem& problem, const Stencil& stencil, std::span<const double> values,
              Team& team);

  [[nodiscard]] const HjbProblem& problem() const { return problem_; }
  [[nodiscard]] const Stencil& stencil() const { return stencil_; }

  /// Scores the controls, with one call of each rule.
  void score(const Sites& sites, std::span<Trial> trials);
  /// Of the trials that were scored last.
  [[nodiscard]] const Dynamics& dynamics() const { return dynamics_; }

  /// One-sided differences of V, with a row for each dimension: backward and forward. Across a
  /// reflecting wall it is 0, and where there is no other value it is that of the other side.
  [[nodiscard]] std::array<std::vector<double>, 2> slopes(const Sites& sites) const;
  /// Central differences, taken a point further in at a wall.
  [[nodiscard]] std::vector<double> curvatures(const Sites& sites) const;

 private:
  [[nodiscard]] const double* values_in(const Sites& sites, std::int64_t site) const {
    return &values_[sites.queries.regimes[site] * stencil_.grid().size()];
  }

  const HjbProblem& problem_;
  const Stencil& stencil_;
  std::span<const double> values_;
  Team& team_;
  Queries queries_;
  Dynamics dynamics_;
};

}  // namespace bellmanite::detail::hjb

#pragma once

#include <span>
#include <vector>

#include "base/team.hpp"
#include "control/hjb/stencil.hpp"

namespace bellmanite::detail::hjb {

/// A stationary equation on one grid. Its states are the points, one regime after another.
struct Stage {
  /// Asks the rules where the process ends, and for how much. If the grid misses the target, the
  /// point nearest to `in_target` stands for it.
  Stage(const HjbProblem& of, const Stencil& on, double at, std::span<const double> in_target,
        Team& team);

  [[nodiscard]] std::int64_t size() const { return std::ssize(regions); }
  [[nodiscard]] double decay() const { return problem.discount_rate + step_rate; }

  const HjbProblem& problem;
  const Stencil& stencil;
  double time;
  /// None is kStopping.
  std::vector<HjbRegion> regions;
  /// The value of an ended state, and of stopping in a running one. Infinite if there is none.
  std::vector<double> payoffs;
  /// An implicit Euler step is a jump, at the rate 1 / step, to the values at the next time.
  double step_rate = 0;
  std::span<const double> later{};
};

/// A state of the grid that is in the target, or else nothing.
std::vector<double> find_target(const HjbProblem& problem, double time, Team& team);

}  // namespace bellmanite::detail::hjb

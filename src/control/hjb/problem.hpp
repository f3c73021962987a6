#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "bellmanite/control/hjb.hpp"

namespace bellmanite::detail::hjb {

using control::Boundary;
using control::ControlBox;
using control::ControlList;
using control::Grid;
using control::HjbBatch;
using control::HjbProblem;
using control::HjbRegion;
using control::HjbRule;
using control::kMaxDimensions;

/// Refuses what can be seen to be wrong without calling a rule.
void check_problem(const HjbProblem& problem);

/// The one that was asked for, if it suits the problem, or else the default.
control::HjbScheme choose_scheme(const HjbProblem& problem,
                                 std::optional<control::HjbScheme> asked);

/// 1 for a cost and -1 for a reward, so that sign * V is always to be minimised.
inline double sign_of(const HjbProblem& problem) { return problem.cost ? 1 : -1; }
inline int count_regimes(const HjbProblem& problem) {
  return std::max(1, static_cast<int>(problem.switching.size()));
}
/// On the longest axis.
inline std::int64_t most_points(const Grid& grid) {
  return std::ranges::max_element(grid.axes(), {}, &control::Axis::points)->points;
}
/// The components of a control.
int count_controls(const HjbProblem& problem);
/// The rows of the diffusion's answer.
int count_noise_rows(const HjbProblem& problem);
Boundary boundary_at(const HjbProblem& problem, int axis, int side);

/// The points of the box's lattice for each component.
int samples_of(const ControlBox& box);
/// The listed controls, or the box's lattice.
ControlList sample_controls(const HjbProblem& problem);

/// "state (x=1), regime 2, control (0.5), time 3", with the parts that the batch and problem have.
std::string describe(const HjbProblem& problem, const HjbBatch& batch, std::int64_t index);

}  // namespace bellmanite::detail::hjb

#pragma once

// Reading a solution between its points.

#include <span>
#include <vector>

#include "base/team.hpp"
#include "control/hjb/rules.hpp"

namespace bellmanite::detail::hjb {

/// Interpolates the finite values of a cell. It is infinite if those have less than `least` of the
/// weight, or none.
double interpolate_finite(const control::Corners& cell, const double* values, double least);

/// Refuses a regime or a time that the problem does not have.
void check_moment(const HjbProblem& problem, int regime, double time);

/// A batch of states that were given one after another.
std::vector<double> batch_of_rows(const Grid& grid, std::span<const double> states);

/// Moves a batch's states into the box.
void confine_batch(const Grid& grid, std::span<double> states);

/// The best control at each state of a batch, with a row for each component.
std::vector<double> feedback(const control::HjbSolution& solution, const Queries& at, Team& team);

}  // namespace bellmanite::detail::hjb

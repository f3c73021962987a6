#pragma once

#include "control/lqr/call.hpp"
#include "control/lqr/problem.hpp"

namespace bellmanite::quadratic {

/// Fills the tables of a solution that has its times and sizes, by integrating the Riccati
/// differential equation back from `terminal`.
void integrate_backward(Call& call, const control::LqrProblem& problem, const ProblemReader& reader,
                        Matrix terminal, control::FiniteLqrSolution& solution);

/// The solution at a time within the step that starts at `solution.times[step]`.
control::LqrInstant integrate_to(Call& call, const control::LqrProblem& problem,
                                 const ProblemReader& reader,
                                 const control::FiniteLqrSolution& solution, std::int64_t step,
                                 double time);

/// Writes the matrix at `index` of a table.
inline void put(std::vector<double>& table, std::int64_t index, const Matrix& matrix) {
  matrix.copy_to(table.data() + index * matrix.rows() * matrix.columns());
}

}  // namespace bellmanite::quadratic

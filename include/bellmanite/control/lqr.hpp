#pragma once

// The linear-quadratic regulator. In discrete time it minimises
//
//     E sum_t discount^t (x'Q x + u'R u + 2 x'N u),   where x[t+1] = A x + B u + w,
//
// and in continuous time the integral of the same cost times exp(-discount_rate t), where
// dx = (A x + B u) dt + dw. The best control is u = -gain x, and costs x' cost_to_go x + constant.

#include <complex>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "bellmanite/control/trajectory.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::control {

/// Entries row by row, as in Matrix{{0, 1}, {0, 0}}.
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> entries;

  Matrix() = default;
  Matrix(std::initializer_list<std::initializer_list<double>> by_row);

  double operator()(std::int64_t i, std::int64_t j) const { return entries[i * columns + j]; }
};

/// One matrix for all time. Over a finite horizon it may also be a function of time, or a list: a
/// matrix for each step, or in continuous time for each of equal parts of the horizon.
using Coefficient = std::variant<Matrix, std::vector<Matrix>, std::function<Matrix(double time)>>;

struct LqrProblem {
  Coefficient A, B, Q, R;
  /// It has no default, since the same matrices give another answer in the other kind of time.
  std::optional<bool> discrete{};
  /// N, of states by controls. Empty means 0.
  Coefficient cross{};
  /// The covariance of w, for each step or unit of time. Empty means 0.
  Coefficient noise{};
  /// For discrete time, above 0 and at most 1.
  double discount = 1;
  /// For continuous time, 0 or more.
  double discount_rate = 0;
};

/// As in SolveOptions.
struct LqrOptions {
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
  std::function<void(const Progress&)> progress{};
};

struct LqrSolution {
  LqrProblem problem;
  /// The stabilising solution X of the algebraic Riccati equation.
  Matrix cost_to_go;
  Matrix gain;
  /// What the noise adds to the cost. Without a discount, any noise that costs makes it infinite.
  double constant = 0;
  /// What the noise costs in each step or unit of time: trace(noise X).
  double average_cost = 0;
  /// The relative size of the last Newton correction to X or the gain, at most 1e-10. It has been
  /// applied, so the error that is left is usually only that of rounding.
  double error_estimate = 0;
  /// The doubling steps, each of which doubles the horizon.
  std::int64_t iterations = 0;

  /// The eigenvalues of A - B gain, slowest first. They cost about as much as the solve.
  [[nodiscard]] std::vector<std::complex<double>> poles() const;
  /// What is left of the equation at `cost_to_go`, over the size of that, in Frobenius's norm.
  [[nodiscard]] double residual() const;
};

/// The best stabilising feedback over an infinite horizon. Q may be indefinite, and in discrete
/// time R may be singular or indefinite, as long as R + discount B'X B is positive definite. With a
/// discount, "stabilising" means that the discounted square of the state dies out.
///
/// Doubling finds X in O(n^3) operations, and Newton steps on a residual of 32 digits correct it
/// and show that the closed loop is stable. Where that fails, the whole solve runs at 32 digits.
///
/// Throws InputError, with the reason, if there is no stabilising solution, none that 32 digits
/// can find, or no minimum.
LqrSolution lqr(LqrProblem problem, const LqrOptions& options = {});

/// The same, but X need not be a minimum: R may be indefinite, as in games and H-infinity design.
LqrSolution riccati(LqrProblem problem, const LqrOptions& options = {});

struct LqrHorizon {
  /// The number of steps, or in continuous time the duration.
  double length = 0;
  /// The cost x' terminal_cost x of the last state. Empty means 0.
  Matrix terminal_cost{};
  /// In continuous time, the equal intervals at whose ends the solution is kept. The default
  /// is 100, or the length of the problem's lists.
  std::optional<std::int64_t> steps{};
};

/// Each table is a run of matrices, row by row.
struct FiniteLqrSolution {
  std::int64_t states = 0;
  std::int64_t controls = 0;
  std::vector<double> times;
  /// For each of `times`.
  std::vector<double> cost_to_go;
  std::vector<double> constant;
  /// For each of `times`, but in discrete time not the last.
  std::vector<double> gain;
  /// For each step between times: the closed loop's transition matrix, and the covariance of the
  /// noise that the step adds, which is empty if there is none.
  std::vector<double> transitions;
  std::vector<double> covariances;
  /// The discount over one step.
  double step_discount = 1;
};

/// The best feedback over a finite horizon, in O(n^3) operations a step.
///
/// In discrete time this is the Riccati recursion, at 32 digits if doubles would lose more than
/// five. In continuous time the error of each step is held to 1e-10. Matrices and lists take exact
/// flows of the Riccati differential equation, at a cost that hardly grows with stiffness; the cost
/// of functions grows with the horizon times the fastest pole. A change in a function is seen if it
/// lasts a thousandth of the horizon or a twentieth of a step. In discrete time, a control that
/// changes nothing that the others cannot, as a singular R allows, is 0.
///
/// Throws InputError, with the time, if the cost has no minimum.
FiniteLqrSolution finite_lqr(const LqrProblem& problem, const LqrHorizon& horizon,
                             const LqrOptions& options = {});

/// A finite horizon's solution at one time.
struct LqrInstant {
  Matrix cost_to_go;
  Matrix gain;
  double constant = 0;
};

/// The solution of a continuous problem at any time of its horizon, as accurate as at `times`. It
/// integrates back from the next of those, so it costs about as much as one step.
LqrInstant solution_at(const LqrProblem& problem, const FiniteLqrSolution& solution, double time,
                       const LqrOptions& options = {});

struct LqrRunOptions {
  /// Whether the problem's noise is drawn, as Gaussian.
  bool noise = true;
  std::uint64_t seed = 0;
  std::function<void(const Progress&)> progress{};
};

/// A run of the closed loop, exact at its times; in continuous time the control is not held between
/// them. `total` is its discounted cost, with the expected cost of the noise within a continuous
/// step. `step` is the time between rows: 1 in discrete time.
Trajectory simulate(const LqrSolution& solution, std::span<const double> start, std::int64_t steps,
                    double step = 1, const LqrRunOptions& options = {});
/// The same over the whole horizon. In discrete time the last row of controls is 0.
Trajectory simulate(const FiniteLqrSolution& solution, std::span<const double> start,
                    const LqrRunOptions& options = {});

}  // namespace bellmanite::control

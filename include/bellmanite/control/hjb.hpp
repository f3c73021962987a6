#pragma once

// Hamilton-Jacobi-Bellman equations on a grid. A monotone scheme turns the process into a Markov
// chain on the points (Kushner and Dupuis), and the library's solvers solve that model.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/control/hjb_problem.hpp"
#include "bellmanite/control/trajectory.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite {
namespace detail::hjb {
class Stencil;
}

namespace control {

/// How the drift becomes jumps. Noise takes central differences between neighbours, or wherever
/// correlation would make those not monotone, semi-Lagrangian steps along each Brownian motion.
enum class HjbScheme : std::uint8_t {
  /// One-sided differences along each axis, in the direction of the drift. First order.
  kUpwind,
  /// A step along the drift across one cell, to an interpolated value. First order, and it smears
  /// less across the flow.
  kSemiLagrangian,
  /// Central differences wherever the noise keeps them monotone, which is of second order, and
  /// otherwise the least upwinding that does.
  kCentral,
  /// The upwind jumps and, as further actions, each control held along the flow over about the
  /// square root of an axis's cells, or until it ends. It keeps the cusps of a least time sharp,
  /// and
  /// calls the rules that many more times. It takes no diffusion, horizon or switching.
  kCharacteristics,
};

struct HjbOptions {
  /// By default kCharacteristics for a problem that it takes, with a target and two or more axes,
  /// and otherwise kUpwind.
  std::optional<HjbScheme> scheme{};
  /// For the discrete problem, as in SolveOptions. With neither, the error of a value is at most a
  /// millionth of its own size plus a millionth of a typical one.
  std::optional<double> rtol{};
  std::optional<double> atol{};
  /// Over a horizon, the number of implicit steps. By default that of the points on the longest
  /// axis, but from 20 to 200.
  std::optional<std::int64_t> steps{};
  /// 0 means one for each core. The answer does not depend on it.
  int threads = 0;
  /// Reaching either limit returns quietly, with `converged` false.
  std::optional<std::int64_t> max_iterations{};
  std::optional<double> time_limit{};
  /// Throw from it to cancel.
  std::function<void(const Progress&)> progress{};
};

struct HjbSimulationOptions {
  /// By default, until the horizon.
  std::optional<double> duration{};
  /// How long a control is held. By default a thousandth of the duration.
  std::optional<double> step{};
  /// At the start.
  double time = 0;
  int regime = 0;
  std::uint64_t seed = 0;
  std::function<void(const Progress&)> progress{};
};

/// What happens at a point of the grid.
enum class HjbRegion : std::uint8_t { kRunning, kStopping, kEnded, kObstacle };

/// Where the optimal process spends its time in the long run, laid out as the values are.
struct StationaryDensity {
  /// They sum to 1.
  std::vector<double> probabilities;
  /// Each over the volume of its cell, which is halved at an end of an axis.
  std::vector<double> density;
  /// The errors of `probabilities`, for the discrete chain, add up to no more than this.
  double error_bound = 0;
};

/// Tables are functions on the grid, one regime after another, at time 0.
struct HjbSolution {
  /// With empty tables. Throws InputError for a bad problem, or a scheme that does not suit it.
  HjbSolution(HjbProblem solved, std::optional<HjbScheme> asked);

  HjbProblem problem;
  HjbScheme scheme;
  /// Infinitely bad in an obstacle, and where the total cost is infinite.
  std::vector<double> values;
  /// Bounds on the values of the discrete problem. For a ControlBox, that is the model whose
  /// controls the search ended on, when it could improve none by more than the tolerance.
  std::vector<double> lower;
  std::vector<double> upper;
  double error_bound = 0;
  /// Estimates of the distance from `values` to the solution of the equation itself, from coarser
  /// grids and steps, and the largest finite one. They are no bounds, and leave out what cutting
  /// the state space off at the box does. Infinite where no coarser grid has a value.
  std::vector<double> grid_errors;
  double grid_error = 0;
  /// The components of each point's control, side by side. NaN where the process does not run on.
  std::vector<double> policy;

  /// The times of the steps from 0 to the horizon; without one, only 0.
  std::vector<double> times;
  /// A table for each of `times`.
  std::vector<double> values_by_step;
  std::vector<HjbRegion> regions_by_step;

  bool converged = false;
  /// False if there is no formula, or if the search found better controls and took its place.
  bool used_formula = false;
  /// Of the solver, over all grids and steps.
  std::int64_t iterations = 0;
  double seconds = 0;

  // These three take any state, and count one outside the box as the nearest inside.

  /// Interpolated, in time too. Beside infinite values it is infinite if the nearest point's is.
  [[nodiscard]] double value(std::span<const double> state, int regime = 0, double time = 0) const;
  /// The feedback: the control that is best against the scheme's differences of V, interpolated.
  /// It takes any number of states, one after another, and gives their controls in the same way.
  [[nodiscard]] std::vector<double> control(std::span<const double> states, int regime = 0,
                                            double time = 0) const;
  /// Whether it is best to stop and take `stop_value`.
  [[nodiscard]] bool stops(std::span<const double> state, int regime = 0, double time = 0) const;

  /// Follows the feedback from each of `starts`, given one after another, with the problem's own
  /// dynamics: Runge-Kutta steps for the drift, and Euler-Maruyama steps for noise and regimes.
  [[nodiscard]] std::vector<Trajectory> simulate(std::span<const double> starts,
                                                 const HjbSimulationOptions& options = {}) const;

  /// Solves the forward equation of the same chain, less any long steps. Where the answer depends
  /// on the start, that is the state given, in regime 0, or else any running point with equal
  /// chance. Mass stays where the process ends. A problem with a horizon has none. Of the options,
  /// `threads` and `progress` count. Throws AccuracyErrorOf<StationaryDensity> if its error cannot
  /// be proven below 1e-6.
  [[nodiscard]] StationaryDensity stationary_density(std::span<const double> start = {},
                                                     const HjbOptions& options = {}) const;

  /// For the library's own use.
  std::shared_ptr<const detail::hjb::Stencil> stencil;
};

using HjbAccuracyError = AccuracyErrorOf<HjbSolution>;

/// Solves on ever finer grids, each of which gives the next its start and its error estimate.
///
/// A ControlList becomes one model with an action for each control. For a ControlBox, each round
/// finds the best controls for the values so far and solves the model that they make. Over a
/// horizon, every implicit Euler step is such a problem. Memory is about 30 bytes for each point,
/// listed control and jump, and 9 bytes for each point and step.
///
/// Throws InputError for bad input, and HjbAccuracyError if the tolerance cannot be proven.
HjbSolution solve_hjb(const HjbProblem& problem, const HjbOptions& options = {});

}  // namespace control
}  // namespace bellmanite

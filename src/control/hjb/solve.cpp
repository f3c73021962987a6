// From coarse grids to fine, and from the horizon back to time 0.

#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "bellmanite/errors.hpp"
#include "control/hjb/feedback.hpp"
#include "control/hjb/stage_solver.hpp"

namespace bellmanite {
namespace detail::hjb {
namespace {

using control::HjbSolution;

/// A grid and the steps in time that go with it, and then its values at time 0.
struct Resolution {
  Grid grid;
  std::int64_t steps;
  std::vector<double> values{};
};

/// The problem's own comes first, and each has about twice the spacing of the one before.
std::vector<Resolution> plan_resolutions(const HjbProblem& problem,
                                         const control::HjbOptions& options) {
  constexpr std::int64_t kFewestPointsToHalve = 5;
  constexpr std::int64_t kPointsForColdStart = 400;
  constexpr std::size_t kResolutionsForOrder = 3;
  if (options.steps && !problem.horizon) refuse("steps needs a horizon");
  if (options.steps && *options.steps < 1)
    refuse("steps is {}; it must be 1 or more", *options.steps);
  const std::int64_t longest = most_points(problem.grid);
  const std::int64_t steps =
      problem.horizon ? options.steps.value_or(std::clamp<std::int64_t>(longest, 20, 200)) : 0;
  require_memory(static_cast<double>(problem.grid.size()) * count_regimes(problem) *
                     (200 + 9 * static_cast<double>(steps)),
                 "a solution on this grid");

  std::vector<Resolution> plan{{problem.grid, steps}};
  while (plan.size() < kResolutionsForOrder ||
         (!problem.horizon && plan.back().grid.size() > kPointsForColdStart)) {
    std::vector<control::Axis> axes = plan.back().grid.axes();
    for (control::Axis& axis : axes) {
      if (axis.points >= kFewestPointsToHalve) axis.points = (axis.points + 1) / 2;
    }
    Grid coarser(std::move(axes));
    if (coarser.size() == plan.back().grid.size()) break;
    plan.push_back({std::move(coarser), (plan.back().steps + 1) / 2});
  }
  return plan;
}

/// The values of a resolution at the points of another grid; empty if it has none.
std::vector<double> resample(const Resolution& from, const Grid& onto, Team& team) {
  const std::int64_t regimes = std::ssize(from.values) / from.grid.size();
  std::vector<double> values(regimes * onto.size());
  if (values.empty()) return values;
  team.split(onto.size(), kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
    const std::vector<double> states = onto.states(begin, end);
    std::array<double, kMaxDimensions> state{};
    for (std::int64_t i = 0; i < end - begin; ++i) {
      for (int d = 0; d < onto.dimensions(); ++d) state[d] = states[d * (end - begin) + i];
      const control::Corners cell = from.grid.corners(std::span(state).first(onto.dimensions()));
      for (std::int64_t regime = 0; regime < regimes; ++regime) {
        values[regime * onto.size() + begin + i] =
            interpolate_finite(cell, &from.values[regime * from.grid.size()], 0);
      }
    }
  });
  return values;
}

/// Of the points where the two differ by a finite amount; NaN if there are none.
double median_distance(std::span<const double> left, std::span<const double> right) {
  std::vector<double> distances;
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (std::isnormal(left[i] - right[i])) distances.push_back(std::abs(left[i] - right[i]));
  }
  if (distances.empty()) return std::nan("");
  const auto middle = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, middle);
  return *middle;
}

/// Whether the target has points, but none with all of its neighbours.
bool is_target_thin(const HjbSolution& solution) {
  const Stencil& stencil = *solution.stencil;
  const Grid& grid = stencil.grid();
  bool has_points = false;
  for (std::int32_t point = 0; point < grid.size(); ++point) {
    if (solution.regions_by_step[point] != HjbRegion::kEnded || stencil.is_absorbed(point))
      continue;
    has_points = true;
    bool is_inside = true;
    for (int end = 0; end < 2 * grid.dimensions(); ++end) {
      const std::int32_t beside = stencil.neighbour(point, end / 2, end % 2);
      is_inside = is_inside && solution.regions_by_step[beside] == HjbRegion::kEnded;
    }
    if (is_inside) return false;
  }
  return has_points;
}

/// Richardson's estimate: if each halving divides the error by r, the last change is r - 1 times
/// what is left. The r seen at a typical point is taken as from that of a cusp up to 2. A thin
/// target makes a cusp which coarse grids do not show yet. Where the last change is less than the
/// one before it predicts, the errors have crossed by chance, and the prediction counts.
void estimate_grid_errors(std::span<const Resolution> plan, std::span<const double> coarse,
                          Team& team, HjbSolution& solution) {
  constexpr double kRatioAtCusp = 1.25;
  const Grid& grid = plan[0].grid;
  std::vector<double> coarser;
  double seen = 2;
  if (plan.size() > 2 && !plan[2].values.empty()) {
    coarser = resample(plan[2], grid, team);
    seen = median_distance(plan[1].values, resample(plan[2], plan[1].grid, team)) /
           median_distance(solution.values, coarse);
    if (std::isnan(seen)) seen = kInfinity;
  }
  const bool has_cusp = grid.dimensions() > 1 && is_target_thin(solution);
  const double ratio = has_cusp ? kRatioAtCusp : std::clamp(seen, kRatioAtCusp, 2.0);
  solution.grid_errors.assign(solution.values.size(), kInfinity);
  solution.grid_error = coarse.empty() ? kInfinity : 0;
  for (std::size_t state = 0; state < coarse.size(); ++state) {
    const HjbRegion region = solution.regions_by_step[state];
    const bool is_exact = region == HjbRegion::kEnded || region == HjbRegion::kObstacle ||
                          solution.values[state] == coarse[state];
    double change = is_exact ? 0 : std::abs(solution.values[state] - coarse[state]);
    if (!is_exact && !coarser.empty() && std::isfinite(coarse[state] - coarser[state]))
      change = std::max(change, std::abs(coarse[state] - coarser[state]) / std::max(seen, 4.0));
    const double error = change / (ratio - 1);
    solution.grid_errors[state] = error;
    if (std::isfinite(error)) solution.grid_error = std::max(solution.grid_error, error);
  }
}

class Refinement {
 public:
  Refinement(const HjbProblem& problem, const control::HjbOptions& options)
      : problem_(problem),
        options_(options),
        scheme_(choose_scheme(problem, options.scheme)),
        plan_(plan_resolutions(problem, options)),
        solver_(problem, options) {}

  HjbSolution run() {
    if (problem_.target && !problem_.horizon) {
      in_target_ = find_target(problem_, 0, solver_.team());
      if (in_target_.empty())
        refuse("no point of the grid is in the target; widen it, or put a point on it");
    }
    HjbSolution solution(problem_, scheme_);
    std::vector<double> coarse;
    std::optional<StageSolution> found;
    // A second pass, by search alone, follows if the formula is rejected.
    while (!found) {
      coarse = solve_coarse();
      solver_.converged = true;
      solver_.complaint.reset();
      found = problem_.horizon ? march(*solution.stencil, plan_[0].steps, &solution)
                               : settle(*solution.stencil, coarse, &solution);
    }
    deliver(std::move(*found), solution);
    estimate_grid_errors(plan_, coarse, solver_.team(), solution);
    solution.seconds = solver_.seconds();
    if (solver_.complaint) throw control::HjbAccuracyError(*solver_.complaint, std::move(solution));
    return solution;
  }

 private:
  /// Returns the values of the second resolution on the first, if there are any.
  std::vector<double> solve_coarse() {
    std::vector<double> guess;
    for (std::size_t level = plan_.size() - 1; level > 0; --level) {
      Resolution& own = plan_[level];
      own.values.clear();
      if (solver_.is_at_limit() && guess.empty()) continue;
      try {
        const Stencil stencil(problem_, own.grid, scheme_);
        own.values = (problem_.horizon ? march(stencil, own.steps, nullptr)
                                       : settle(stencil, std::move(guess), nullptr))
                         ->values;
      } catch (const InputError&) {
        // A coarse grid may leave no room between obstacles. A true fault shows on the user's own.
        own.values.clear();
      }
      guess = resample(own, plan_[level - 1].grid, solver_.team());
    }
    return guess;
  }

  // These two record their steps in `record`, if there is one, and then give nothing if they reject
  // the formula.

  std::optional<StageSolution> settle(const Stencil& stencil, std::vector<double> guess,
                                      HjbSolution* record) {
    const Stage stage(problem_, stencil, 0, in_target_, solver_.team());
    StageSolution found = solver_.solve(stage, std::move(guess), 1);
    if (record != nullptr && solver_.converged && solver_.reject_formula(stage, found))
      return std::nullopt;
    solver_.lengthen_steps(stage, found);
    if (record == nullptr) return found;
    const bool is_endless =
        std::ranges::none_of(found.values, [](double v) { return std::isfinite(v); });
    if (is_endless && solver_.converged) {
      refuse("every value is infinite: the problem needs a discount_rate, a horizon or an end");
    }
    record->times = {0};
    record->values_by_step = found.values;
    record->regions_by_step = found.regions;
    return found;
  }

  std::optional<StageSolution> march(const Stencil& stencil, std::int64_t steps,
                                     HjbSolution* record) {
    const double horizon = *problem_.horizon;
    const auto time_of = [&](std::int64_t step) {
      return horizon * (step / static_cast<double>(steps));
    };
    StageSolution found = at_horizon(stencil);
    const std::int64_t size = std::ssize(found.values);
    const auto keep = [&](std::int64_t step) {
      if (record == nullptr) return;
      record->times[step] = time_of(step);
      std::ranges::copy(found.values, &record->values_by_step[step * size]);
      std::ranges::copy(found.regions, &record->regions_by_step[step * size]);
    };
    if (record != nullptr) {
      record->times.resize(steps + 1);
      record->values_by_step = result_vector<double>((steps + 1) * size, &solver_.team());
      record->regions_by_step.resize((steps + 1) * size);
    }
    keep(steps);

    std::vector<double> later = found.values;
    // Each step passes on no more than the error that it gets.
    double inherited = 0;
    for (std::int64_t step = steps - 1; step >= 0; keep(step--)) {
      if (solver_.is_at_limit()) {
        solver_.converged = false;
        inherited = kInfinity;
        continue;
      }
      inherited += found.error_bound;
      std::vector<double> guess = found.values;
      for (std::int64_t state = 0; state < size; ++state)
        guess[state] += found.values[state] - later[state];
      later = std::move(found.values);
      Stage stage(problem_, stencil, time_of(step), {}, solver_.team());
      stage.step_rate = static_cast<double>(steps) / horizon;
      stage.later = later;
      found = solver_.solve(stage, std::move(guess), 1 / static_cast<double>(steps));
      const bool is_checked = record != nullptr && (step == steps / 2 || step == 0);
      if (is_checked && solver_.converged && solver_.reject_formula(stage, found))
        return std::nullopt;
    }
    found.error_bound += inherited;
    for (std::int64_t state = 0; state < size; ++state) {
      if (found.regions[state] == HjbRegion::kObstacle) continue;
      found.lower[state] = std::nextafter(found.lower[state] - inherited, -kInfinity);
      found.upper[state] = std::nextafter(found.upper[state] + inherited, kInfinity);
    }
    return found;
  }

  StageSolution at_horizon(const Stencil& stencil) {
    const Stage stage(problem_, stencil, *problem_.horizon, {}, solver_.team());
    StageSolution last;
    last.values = stage.payoffs;
    last.regions = stage.regions;
    const double sign = sign_of(problem_);
    for (std::int64_t begin = 0; begin < stage.size(); begin += kBatchSize) {
      const std::int64_t end = std::min(stage.size(), begin + kBatchSize);
      std::vector<std::int64_t> running;
      for (std::int64_t state = begin; state < end; ++state) {
        if (stage.regions[state] == HjbRegion::kRunning) running.push_back(state - begin);
      }
      const std::vector<double> terminal = ask_some(
          problem_, problem_.terminal_value, "terminal_value",
          queries_at(stencil.grid(), begin, end, stage.time).batch(), running, Infinities::kNone);
      for (const std::int64_t i : running) {
        if (sign * terminal[i] <= sign * last.values[begin + i]) {
          last.values[begin + i] = terminal[i];
        } else {
          last.regions[begin + i] = HjbRegion::kStopping;
        }
      }
    }
    last.lower = last.upper = last.values;
    last.policy.assign(stage.size() * count_controls(problem_), std::nan(""));
    return last;
  }

  void deliver(StageSolution found, HjbSolution& solution) const {
    const int components = count_controls(problem_);
    for (std::size_t state = 0; state < found.values.size(); ++state) {
      if (found.regions[state] == HjbRegion::kRunning) continue;
      std::fill_n(found.policy.begin() + state * components, components, std::nan(""));
    }
    solution.values = std::move(found.values);
    solution.lower = std::move(found.lower);
    solution.upper = std::move(found.upper);
    solution.policy = std::move(found.policy);
    solution.error_bound = found.error_bound;
    solution.converged = solver_.converged;
    solution.used_formula = solver_.uses_formula;
    solution.iterations = solver_.iterations;
  }

  const HjbProblem& problem_;
  const control::HjbOptions& options_;
  control::HjbScheme scheme_;
  std::vector<Resolution> plan_;
  StageSolver solver_;
  std::vector<double> in_target_;
};

}  // namespace
}  // namespace detail::hjb

control::HjbSolution::HjbSolution(HjbProblem solved, std::optional<HjbScheme> asked)
    : problem(std::move(solved)), scheme(detail::hjb::choose_scheme(problem, asked)) {
  detail::hjb::check_problem(problem);
  stencil = std::make_shared<detail::hjb::Stencil>(problem, problem.grid, scheme);
}

control::HjbSolution control::solve_hjb(const HjbProblem& problem, const HjbOptions& options) {
  detail::hjb::check_problem(problem);
  return detail::hjb::Refinement(problem, options).run();
}

}  // namespace bellmanite

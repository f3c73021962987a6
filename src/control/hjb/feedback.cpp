#include "control/hjb/feedback.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "control/hjb/control_search.hpp"
#include "control/hjb/stage_solver.hpp"

namespace bellmanite {
namespace detail::hjb {
namespace {

/// The step that a time is in, which is not the last of the times unless that is the only one.
std::int64_t step_at(const control::HjbSolution& solution, double time) {
  const std::int64_t steps = std::ssize(solution.times) - 1;
  if (steps == 0) return 0;
  return std::min(steps - 1, static_cast<std::int64_t>(time / solution.times[1] + 1e-9));
}

std::int64_t table_start(const control::HjbSolution& solution, std::int64_t step, int regime) {
  return step * std::ssize(solution.values) + regime * solution.problem.grid.size();
}

/// The corners that have differences to offer: those where the process runs, if there are any.
void add_shares(const control::Corners& cell, const double* values, const HjbRegion* regions,
                Sites& sites) {
  const auto rank = [&](std::int32_t point) {
    return std::isinf(values[point]) ? 2 : (regions[point] == HjbRegion::kEnded ? 1 : 0);
  };
  int best = 2;
  for (int c = 0; c < cell.count; ++c) best = std::min(best, rank(cell.points[c]));
  const std::size_t first = sites.shares.size();
  double total = 0;
  for (int c = 0; c < cell.count; ++c) {
    if (rank(cell.points[c]) > best) continue;
    sites.shares.push_back({cell.points[c], cell.weights[c]});
    total += cell.weights[c];
    if (cell.weights[c] > sites.shares[first].weight)
      std::swap(sites.shares[first], sites.shares.back());
  }
  for (Sites::Share& share : std::span(sites.shares).subspan(first)) share.weight /= total;
  sites.starts.push_back(std::ssize(sites.shares));
}

}  // namespace

double interpolate_finite(const control::Corners& cell, const double* values, double least) {
  double sum = 0;
  double weight = 0;
  double infinity = 0;
  for (int c = 0; c < cell.count; ++c) {
    const double value = values[cell.points[c]];
    if (std::isfinite(value)) {
      sum += cell.weights[c] * value;
      weight += cell.weights[c];
    } else {
      infinity = value;
    }
  }
  if (infinity == 0) return sum;
  return weight > 0 && weight >= least ? sum / weight : infinity;
}

void check_moment(const HjbProblem& problem, int regime, double time) {
  if (regime < 0 || regime >= count_regimes(problem)) {
    refuse("the regime is {}; it must be from 0 to {}", regime, count_regimes(problem) - 1);
  }
  if (!std::isfinite(time)) refuse("the time is {}", time);
  if (problem.horizon && !(time >= 0 && time <= *problem.horizon * (1 + 1e-12))) {
    refuse("the time is {}; it must be from 0 to the horizon, {}", time, *problem.horizon);
  }
}

std::vector<double> batch_of_rows(const Grid& grid, std::span<const double> states) {
  const std::size_t dimensions = grid.dimensions();
  if (states.size() % dimensions != 0) {
    refuse("a state has {} components, and {} numbers were given", dimensions, states.size());
  }
  const std::size_t count = states.size() / dimensions;
  std::vector<double> batch(states.size());
  for (std::size_t at = 0; at < states.size(); ++at) {
    const std::size_t row = at / dimensions;
    if (!std::isfinite(states[at]))
      refuse("the state {} is not finite", grid.describe(states.subspan(row * dimensions)));
    batch[at % dimensions * count + row] = states[at];
  }
  return batch;
}

void confine_batch(const Grid& grid, std::span<double> states) {
  const std::size_t count = states.size() / grid.dimensions();
  for (int d = 0; d < grid.dimensions(); ++d) {
    for (double& x : states.subspan(d * count, count)) x = grid.confine(d, x);
  }
}

std::vector<double> feedback(const control::HjbSolution& solution, const Queries& at, Team& team) {
  const HjbProblem& problem = solution.problem;
  const int dimensions = problem.grid.dimensions();
  const std::int64_t count = std::ssize(at.regimes);
  const std::int64_t step = step_at(solution, at.time);
  const auto* box = std::get_if<ControlBox>(&problem.controls);
  const std::vector<double>& first =
      box != nullptr ? box->low : std::get<ControlList>(problem.controls)[0];
  if (first.empty()) return {};

  Sites sites{at, {}, {0}};
  std::vector<Trial> best(count);
  std::array<double, kMaxDimensions> state{};
  for (std::int32_t i = 0; i < count; ++i) {
    for (int d = 0; d < dimensions; ++d) state[d] = at.states[d * count + i];
    const std::int64_t start = table_start(solution, step, at.regimes[i]);
    add_shares(problem.grid.corners(std::span(state).first(dimensions)),
               &solution.values_by_step[start], &solution.regions_by_step[start], sites);
    best[i].site = i;
    std::ranges::copy(first, best[i].control.begin());
  }
  const auto values = std::span(solution.values_by_step).subspan(table_start(solution, step, 0));
  Hamiltonian hamiltonian(problem, *solution.stencil, values, team);
  ControlSearch(hamiltonian, kSearchTolerance, solution.used_formula).improve(sites, best);
  std::vector<double> controls;
  controls.reserve(first.size() * count);
  for (std::size_t j = 0; j < first.size(); ++j) {
    for (const Trial& trial : best) controls.push_back(trial.control[j]);
  }
  return controls;
}

}  // namespace detail::hjb

namespace control {

namespace hjb = detail::hjb;

double HjbSolution::value(std::span<const double> state, int regime, double time) const {
  hjb::check_moment(problem, regime, time);
  const Corners cell = problem.grid.corners(state);
  const std::int64_t step = hjb::step_at(*this, time);
  const auto at = [&](std::int64_t index) {
    return hjb::interpolate_finite(cell, &values_by_step[hjb::table_start(*this, index, regime)],
                                   0.5);
  };
  const double now = at(step);
  if (times.size() == 1 || std::isinf(now)) return now;
  return std::lerp(now, at(step + 1), std::clamp((time - times[step]) / times[1], 0.0, 1.0));
}

bool HjbSolution::stops(std::span<const double> state, int regime, double time) const {
  hjb::check_moment(problem, regime, time);
  const Corners cell = problem.grid.corners(state);
  const HjbRegion* const regions =
      &regions_by_step[hjb::table_start(*this, hjb::step_at(*this, time), regime)];
  double lead = 0;
  for (int c = 0; c < cell.count; ++c) {
    if (regions[cell.points[c]] == HjbRegion::kStopping) lead += cell.weights[c];
    if (regions[cell.points[c]] == HjbRegion::kRunning) lead -= cell.weights[c];
  }
  return lead > 0;
}

std::vector<double> HjbSolution::control(std::span<const double> states, int regime,
                                         double time) const {
  hjb::check_moment(problem, regime, time);
  const std::size_t dimensions = problem.grid.dimensions();
  const std::size_t components = hjb::count_controls(problem);
  const std::size_t at_once = hjb::kBatchSize * dimensions;
  detail::Team team(1);
  std::vector<double> controls;
  for (std::size_t begin = 0; begin < states.size(); begin += at_once) {
    hjb::Queries at;
    at.time = problem.horizon ? time : 0;
    at.states = hjb::batch_of_rows(problem.grid,
                                   states.subspan(begin, std::min(at_once, states.size() - begin)));
    hjb::confine_batch(problem.grid, at.states);
    const std::size_t count = at.states.size() / dimensions;
    at.regimes.assign(count, regime);
    const std::vector<double> found = hjb::feedback(*this, at, team);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < components; ++j) controls.push_back(found[j * count + i]);
    }
  }
  return controls;
}

}  // namespace control
}  // namespace bellmanite

#include <cmath>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "bellmanite/occupancy.hpp"
#include "control/hjb/grid_model.hpp"

namespace bellmanite::control {

StationaryDensity HjbSolution::stationary_density(std::span<const double> start,
                                                  const HjbOptions& options) const {
  if (problem.horizon) detail::refuse("a problem with a horizon has no stationary density");
  const Grid& grid = problem.grid;
  const SolveOptions watched{.progress = options.progress};
  detail::Monitor monitor(watched);
  detail::Team team(options.threads, &monitor);
  detail::hjb::Stage stage(problem, *stencil, 0, {}, team);
  stage.regions = regions_by_step;

  DistributionOptions settings{.start = std::vector<double>(values.size()),
                               .threads = options.threads,
                               .progress = options.progress};
  if (start.empty()) {
    for (std::size_t state = 0; state < values.size(); ++state)
      settings.start[state] = stage.regions[state] == HjbRegion::kRunning ? 1 : 0;
  } else {
    if (!grid.contains(start))
      detail::refuse("the start {} is outside the grid", grid.describe(start));
    const Corners cell = grid.corners(start);
    for (int c = 0; c < cell.count; ++c) {
      if (stage.regions[cell.points[c]] != HjbRegion::kObstacle)
        settings.start[cell.points[c]] += cell.weights[c];
    }
  }
  double total = 0;
  for (const double weight : settings.start) total += weight;
  if (total == 0) detail::refuse("the process has no point to start from");
  for (double& weight : settings.start) weight /= total;

  const Mdp chain = detail::hjb::build_chain(stage, policy, team);
  Distribution found;
  std::optional<std::string> shortfall;
  try {
    found = stationary_distribution(chain, DeterministicPolicy(values.size()), settings);
  } catch (const DistributionError& error) {
    found = error.distribution();
    shortfall = error.what();
  }
  StationaryDensity result{found.probabilities, std::move(found.probabilities), found.error_bound};
  for (std::size_t state = 0; state < values.size(); ++state) {
    const auto point = static_cast<std::int32_t>(state % grid.size());
    for (int d = 0; d < grid.dimensions(); ++d) {
      const bool is_half = stencil->at_wall(point, d, 0) || stencil->at_wall(point, d, 1);
      result.density[state] /= grid.spacing(d) / (is_half ? 2 : 1);
    }
  }
  if (shortfall) throw AccuracyErrorOf<StationaryDensity>(*shortfall, std::move(result));
  return result;
}

}  // namespace bellmanite::control

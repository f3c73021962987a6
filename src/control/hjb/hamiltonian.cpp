#include "control/hjb/hamiltonian.hpp"

#include <cmath>

namespace bellmanite::detail::hjb {

Sites Sites::on_grid(const Grid& grid, std::int64_t begin, std::int64_t end, double time) {
  Sites sites{queries_at(grid, begin, end, time), std::vector<Share>(end - begin), {}};
  for (std::int64_t i = 0; i < end - begin; ++i) {
    const std::int64_t point = begin + i - sites.queries.regimes[i] * grid.size();
    sites.shares[i] = {static_cast<std::int32_t>(point), 1};
  }
  return sites;
}

Hamiltonian::Hamiltonian(const HjbProblem& problem, const Stencil& stencil,
                         std::span<const double> values, Team& team)
    : problem_(problem), stencil_(stencil), values_(values), team_(team), dynamics_(problem) {}

void Hamiltonian::score(const Sites& sites, std::span<Trial> trials) {
  const int dimensions = stencil_.grid().dimensions();
  const int components = count_controls(problem_);
  const std::int64_t count = std::ssize(trials);
  if (count == 0) return;
  queries_.time = sites.queries.time;
  queries_.resize(count, dimensions, components);
  for (std::int64_t i = 0; i < count; ++i) {
    const Trial& trial = trials[i];
    queries_.regimes[i] = sites.queries.regimes[trial.site];
    for (int d = 0; d < dimensions; ++d) {
      queries_.states[d * count + i] = sites.queries.states[d * sites.size() + trial.site];
    }
    for (int j = 0; j < components; ++j) queries_.controls[j * count + i] = trial.control[j];
  }
  dynamics_.ask(queries_.batch());

  const double sign = sign_of(problem_);
  team_.split(count, kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
    Jumps jumps;
    for (std::int64_t i = begin; i < end; ++i) {
      Trial& trial = trials[i];
      const double* const values = values_in(sites, trial.site);
      const std::span<const Sites::Share> shares = sites.shares_of(trial.site);
      double rise = 0;
      for (const Sites::Share& share : shares) {
        stencil_.jumps_from(share.point, dynamics_.motion(i), jumps);
        double own_rise = 0;
        double blocked = jumps.blocked;
        for (int k = 0; k < jumps.count; ++k) {
          const double difference = values[jumps.points[k]] - values[share.point];
          if (std::isfinite(difference)) {
            own_rise += jumps.rates[k] * difference;
          } else {
            blocked += jumps.rates[k];
          }
        }
        rise += share.weight * own_rise;
        if (&share == shares.data()) trial.violation = blocked;
      }
      const double running = dynamics_.running[i];
      if (std::isinf(running)) trial.violation = kInfinity;
      trial.score = sign * (running + rise);
      trial.magnitude = std::abs(running) + std::abs(rise);
    }
  });
  team_.count_work(64 * std::max(count, kBatchGrain));
}

std::array<std::vector<double>, 2> Hamiltonian::slopes(const Sites& sites) const {
  const Grid& grid = stencil_.grid();
  const std::int64_t count = sites.size();
  std::array<std::vector<double>, 2> slopes;
  slopes.fill(std::vector<double>(grid.dimensions() * count));
  team_.split(count, kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
    for (int d = 0; d < grid.dimensions(); ++d) {
      const double cells_per_unit = 1 / grid.spacing(d);
      for (std::int64_t site = begin; site < end; ++site) {
        const double* const values = values_in(sites, site);
        for (const auto [point, weight] : sites.shares_of(site)) {
          const auto rise = [&, from = point](int side) {
            if (stencil_.at_wall(from, d, side)) return stencil_.reflects(d, side) ? 0 : kInfinity;
            return (2 * side - 1) * (values[stencil_.neighbour(from, d, side)] - values[from]);
          };
          std::array rises{rise(0), rise(1)};
          for (const int side : {0, 1}) {
            if (!std::isfinite(rises[side]))
              rises[side] = std::isfinite(rises[1 - side]) ? rises[1 - side] : 0;
            slopes[side][d * count + site] += weight * rises[side] * cells_per_unit;
          }
        }
      }
    }
  });
  return slopes;
}

std::vector<double> Hamiltonian::curvatures(const Sites& sites) const {
  const Grid& grid = stencil_.grid();
  const int dimensions = grid.dimensions();
  const std::int64_t count = sites.size();
  std::vector<double> table(dimensions * dimensions * count);
  const auto second_difference = [&](const double* values, std::int32_t point, int d, int e) {
    for (const int axis : {d, e}) {
      for (const int side : {0, 1}) {
        if (stencil_.at_wall(point, axis, side)) point = stencil_.neighbour(point, axis, side);
      }
    }
    const std::int32_t below = stencil_.neighbour(point, d, 0);
    const std::int32_t above = stencil_.neighbour(point, d, 1);
    if (d == e) return values[below] - 2 * values[point] + values[above];
    const auto across = [&](std::int32_t at) {
      return values[stencil_.neighbour(at, e, 1)] - values[stencil_.neighbour(at, e, 0)];
    };
    return (across(above) - across(below)) / 4;
  };
  team_.split(count, kBatchGrain, [&](std::int64_t begin, std::int64_t end) {
    for (int row = 0; row < dimensions * dimensions; ++row) {
      const int d = row / dimensions;
      const int e = row % dimensions;
      const double area = grid.spacing(d) * grid.spacing(e);
      for (std::int64_t site = begin; site < end; ++site) {
        for (const auto [point, weight] : sites.shares_of(site)) {
          const double bend = second_difference(values_in(sites, site), point, d, e);
          if (std::isfinite(bend)) table[row * count + site] += weight * bend / area;
        }
      }
    }
  });
  return table;
}

}  // namespace bellmanite::detail::hjb

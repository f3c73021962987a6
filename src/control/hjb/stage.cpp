#include "control/hjb/stage.hpp"

#include <cmath>

#include "base/rounding.hpp"

namespace bellmanite::detail::hjb {

Stage::Stage(const HjbProblem& of, const Stencil& on, double at, std::span<const double> in_target,
             Team& team)
    : problem(of),
      stencil(on),
      time(at),
      regions(on.grid().size() * count_regimes(of)),
      payoffs(regions.size(), sign_of(of) * kInfinity) {
  const Grid& grid = stencil.grid();
  const auto for_each_batch = [&](const auto& visit) {
    for (std::int64_t begin = 0; begin < size(); begin += kBatchSize) {
      visit(begin, queries_at(grid, begin, std::min(size(), begin + kBatchSize), time).batch());
      team.count_work(64 * kBatchSize);
    }
  };

  bool has_target = false;
  for_each_batch([&](std::int64_t begin, HjbBatch batch) {
    const auto ends = ask_values(problem, problem.target, "the target", batch, Infinities::kAny);
    batch.time = 0;
    const auto walls =
        ask_values(problem, problem.obstacle, "the obstacle", batch, Infinities::kAny);
    for (std::int64_t i = 0; i < batch.size; ++i) {
      const auto point = static_cast<std::int32_t>(begin + i - batch.regimes[i] * grid.size());
      if (ends[i] != 0 || stencil.is_absorbed(point)) regions[begin + i] = HjbRegion::kEnded;
      if (walls[i] != 0) regions[begin + i] = HjbRegion::kObstacle;
      has_target = has_target || (ends[i] != 0 && walls[i] == 0);
    }
  });
  if (!has_target && !in_target.empty()) {
    const control::Corners cell = grid.corners(in_target);
    const auto weights = std::span(cell.weights).first(cell.count);
    std::int64_t state = cell.points[std::ranges::max_element(weights) - weights.begin()];
    for (; state < size(); state += grid.size()) regions[state] = HjbRegion::kEnded;
  }

  for_each_batch([&](std::int64_t begin, const HjbBatch& batch) {
    const auto pay = [&](HjbRegion region, const HjbRule& rule, const char* name,
                         Infinities allowed) {
      std::vector<std::int64_t> wanted;
      for (std::int64_t i = 0; i < batch.size; ++i) {
        if (regions[begin + i] == region) wanted.push_back(i);
      }
      const std::vector<double> found = ask_some(problem, rule, name, batch, wanted, allowed);
      for (const std::int64_t i : wanted) payoffs[begin + i] = found[i];
    };
    pay(HjbRegion::kEnded, problem.exit_value, "exit_value", Infinities::kNone);
    if (problem.stop_value)
      pay(HjbRegion::kRunning, problem.stop_value, "stop_value", Infinities::kBad);
  });
}

std::vector<double> find_target(const HjbProblem& problem, double time, Team& team) {
  const Grid& grid = problem.grid;
  const std::int64_t size = grid.size() * count_regimes(problem);
  for (std::int64_t begin = 0; problem.target && begin < size; begin += kBatchSize) {
    const Queries queries = queries_at(grid, begin, std::min(size, begin + kBatchSize), time);
    const std::vector<double> ends =
        ask_values(problem, problem.target, "the target", queries.batch(), Infinities::kAny);
    const auto found = std::ranges::find_if(ends, [](double end) { return end != 0; });
    team.count_work(64 * kBatchSize);
    if (found == ends.end()) continue;
    const std::int64_t point = (begin + (found - ends.begin())) % grid.size();
    return grid.states(point, point + 1);
  }
  return {};
}

}  // namespace bellmanite::detail::hjb

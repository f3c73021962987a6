#include "economics/domain.hpp"

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "model/model.hpp"
#include "solvers/checks.hpp"

namespace bellmanite {
namespace detail {
namespace {

std::span<const double> checked_grid(std::span<const double> grid) {
  if (grid.size() < 2) refuse("the grid has {} points; it needs at least 2", grid.size());
  for (std::size_t i = 0; i < grid.size(); ++i) {
    if (!std::isfinite(grid[i])) refuse("grid point {} is {}", i, grid[i]);
    if (i > 0 && grid[i] <= grid[i - 1]) {
      refuse("the grid must rise, but point {} is {} after {}", i, grid[i], grid[i - 1]);
    }
  }
  return grid;
}

std::vector<double> checked_transitions(const economics::MarkovChain& chain) {
  const std::size_t size = chain.values.size();
  if (size == 0 || chain.transitions.size() != size * size) {
    refuse("there are {} transition probabilities for {} shocks", chain.transitions.size(), size);
  }
  std::vector<double> transitions = chain.transitions;
  for (std::size_t from = 0; from < size; ++from) {
    if (!std::isfinite(chain.values[from])) refuse("shock {} is {}", from, chain.values[from]);
    const auto row = std::span(transitions).subspan(from * size, size);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& chance : row) {
      if (!(chance >= 0)) refuse("shock {}: a transition probability is {}", from, chance);
      chance /= sum;
    }
    if (std::abs(sum - 1) > kSumTolerance) {
      refuse("shock {}: the transition probabilities sum to {:.12g}, not 1", from, sum);
    }
  }
  return transitions;
}

}  // namespace

GridPoints::GridPoints(std::span<const double> states, std::span<const double> shocks) {
  const double count = static_cast<double>(states.size()) * static_cast<double>(shocks.size());
  if (count >= 0x1p31) refuse("there are {:.3g} points; the limit is 2^31 - 1", count);
  require_memory(count * (120 + 24 * static_cast<double>(shocks.size())), "a grid of this size");
  for (const double x : states) {
    state.insert(state.end(), shocks.size(), x);
    shock.insert(shock.end(), shocks.begin(), shocks.end());
  }
}

std::string GridPoints::place(std::int64_t point) const {
  return fmt::format("state {:.9g}, shock {:.9g}", state[point], shock[point]);
}

std::vector<double> GridPoints::ask(const economics::StateRule& rule, std::string_view name) const {
  if (!rule) refuse("the problem has no rule for {}", name);
  std::vector<double> answers(size());
  rule(state, shock, answers);
  for (std::int64_t point = 0; point < size(); ++point) {
    if (std::isnan(answers[point])) refuse("{}: {} is NaN", place(point), name);
  }
  return answers;
}

CheckedDomain::CheckedDomain(const economics::StateSpace& domain)
    : grid(checked_grid(domain.grid)),
      shock_values(domain.shocks.values),
      shocks(std::ssize(shock_values)),
      transitions(checked_transitions(domain.shocks)),
      points(grid, shock_values) {}

void CheckedDomain::expect(std::span<const double> table, std::int64_t begin, std::int64_t end,
                           std::span<double> out) const {
  for (std::int64_t row = begin; row < end; ++row) {
    const double* const first = &table[row * shocks];
    for (std::int64_t from = 0; from < shocks; ++from) {
      out[row * shocks + from] =
          std::inner_product(first, first + shocks, &transitions[from * shocks], 0.0);
    }
  }
}

void CheckedDomain::check_table(std::span<const double> table, std::string_view name) const {
  if (std::ssize(table) != points.size()) {
    refuse("{} has {} entries for {} grid points and {} shocks", name, table.size(), grid.size(),
           shocks);
  }
  for (std::int64_t point = 0; point < points.size(); ++point) {
    if (!std::isfinite(table[point]))
      refuse("{}: {} is {}", points.place(point), name, table[point]);
  }
}

SolveOptions checked_settings(double discount, const economics::GridOptions& options) {
  if (!(discount > 0 && discount < 1)) {
    refuse("the discount is {}; it must be above 0 and below 1", discount);
  }
  if (!(options.tolerance >= 1e-14 && options.tolerance < 1)) {
    refuse("tolerance is {}; it must be from 1e-14 to below 1", options.tolerance);
  }
  if (options.samples < 2) refuse("samples is {}; it must be at least 2", options.samples);
  SolveOptions settings{.threads = options.threads,
                        .max_iterations = options.max_iterations,
                        .time_limit = options.time_limit,
                        .progress = options.progress};
  check_options(settings);
  return settings;
}

}  // namespace detail

Mdp economics::lottery_chain(const StateSpace& domain, std::span<const double> next,
                             std::span<const double> rewards, int threads) {
  const detail::CheckedDomain checked(domain);
  checked.check_table(next, "next");
  checked.check_table(rewards, "the reward");
  const std::int64_t shocks = checked.shocks;
  const std::int64_t size = checked.points.size();
  std::vector<StateIndex> states(size);
  std::iota(states.begin(), states.end(), 0);
  const std::vector<ActionIndex> actions(size);
  std::vector<std::int64_t> starts{0};
  std::vector<StateIndex> targets;
  std::vector<double> chances;
  targets.reserve(2 * shocks * size);
  chances.reserve(2 * shocks * size);
  for (std::int64_t point = 0; point < size; ++point) {
    const detail::Cell cell(checked.grid, next[point]);
    const double up = std::clamp(cell.share, 0.0, 1.0);
    const auto row = std::span(checked.transitions).subspan(point % shocks * shocks, shocks);
    for (const auto& [to, weight] : {std::pair(cell.left, 1 - up), std::pair(cell.left + 1, up)}) {
      for (std::int64_t shock = 0; shock < shocks; ++shock) {
        if (weight * row[shock] == 0) continue;
        targets.push_back(static_cast<StateIndex>(to * shocks + shock));
        chances.push_back(weight * row[shock]);
      }
    }
    starts.push_back(std::ssize(targets));
  }
  return Mdp::from_pairs({.num_states = size,
                          .states = std::span<const StateIndex>(states),
                          .actions = std::span(actions),
                          .rewards = {{.values = rewards}},
                          .row_starts = std::span<const std::int64_t>(starts),
                          .next_states = std::span<const StateIndex>(targets),
                          .probabilities = chances},
                         {.threads = threads});
}

}  // namespace bellmanite

#include "solvers/bound_search.hpp"

#include "solvers/local_bounds.hpp"

namespace bellmanite::detail {

double BoundSearch::least_surplus(const EquationFacts& facts) {
  return 4 * (facts.rounding + 2 * kRoundoff);
}

BoundSearch::BoundSearch(Operator& op, Context& context, double surplus)
    : op_(op), context_(context), surplus_(surplus), proven_(op.size()) {}

bool BoundSearch::find(double direction, std::span<double> bound) {
  constexpr int kPatience = 40;
  constexpr int kMostSweeps = 32;
  constexpr int kRoundsWithoutSweeps = 8;
  std::int64_t fewest_unsettled = INT64_MAX;
  double last_scale = kInfinity;
  int setbacks = 0;
  int sweeps = 1;
  for (int round = 0; setbacks < kPatience; ++round) {
    if (context_.monitor.at_limit()) return false;
    ++context_.monitor.progress.iterations;
    const Inflation rounding =
        directed_rounding(op_.facts(), bound, direction, context_.team.ranks());
    const Inflation inflation{direction * surplus_, 4 * rounding.absolute};

    inflated_backup(op_, bound, rounding);
    std::ranges::copy(op_.backed_up(), proven_.begin());
    const std::vector<std::int32_t> choices(op_.choices().begin(), op_.choices().end());
    inflated_backup(op_, bound, inflation);
    const Residuals residuals = compare(direction, bound);
    if (residuals.unsettled == 0) {
      op_.set_choices(choices);
      return true;
    }
    // Values that span many orders of magnitude settle a few states at a time, the largest first.
    const bool finer = residuals.largest < last_scale / 1000;
    if (finer) last_scale = residuals.largest;
    setbacks = finer || residuals.unsettled < fewest_unsettled ? 0 : setbacks + 1;
    fewest_unsettled = std::min(fewest_unsettled, residuals.unsettled);

    // A Newton step settles the largest residuals, and sweeps reach the values far below them.
    if (newton_step(residuals, bound) && round < kRoundsWithoutSweeps) continue;
    std::ranges::copy(bound, op_.values().begin());
    op_.sweep_outward({.sweeps = sweeps, .inflation = inflation});
    std::ranges::copy(op_.values(), bound.begin());
    sweeps = std::min(2 * sweeps, kMostSweeps);
  }
  return false;
}

BoundSearch::Residuals BoundSearch::compare(double direction, std::span<const double> bound) {
  const std::span<double> target = op_.backed_up();
  const Terminals is_terminal = op_.terminals();
  Residuals found{.least_slack = kInfinity};
  for (StateIndex state = 0; state < proven_.size(); ++state) {
    const double slack = std::abs(target[state] - proven_[state]);
    const double residual = target[state] - bound[state];
    const bool holds = direction * bound[state] >= direction * proven_[state];
    found.unsettled += static_cast<std::int64_t>(!holds || std::abs(residual) > 2 * slack);
    target[state] = std::abs(residual) > slack / 4 ? residual : 0;
    found.largest = std::max(found.largest, std::abs(target[state]));
    if (!is_terminal(state)) found.least_slack = std::min(found.least_slack, slack);
  }
  return context_.team.ranks().sum(found);
}

bool BoundSearch::newton_step(const Residuals& residuals, std::span<double> bound) {
  constexpr double kTrusted = 1e-6;
  const double finest = kTrusted / 100 * residuals.largest;
  const bool enough = residuals.least_slack / 2 >= finest;
  std::ranges::fill(op_.values(), 0);
  op_.evaluate({.residual = std::max(residuals.least_slack / 2, finest)});
  const std::span<const double> step = op_.values();
  // The solver's error is small only beside the largest step, and would drown smaller values.
  const auto [low, high] = std::ranges::minmax(step);
  const double noise = enough ? 0 : kTrusted * context_.team.ranks().most(std::max(-low, high));
  for (std::size_t state = 0; state < bound.size(); ++state) {
    if (std::abs(step[state]) <= noise) continue;
    bound[state] += step[state];
    if (std::abs(bound[state]) <= kTrusted * std::abs(step[state])) bound[state] = 0;
  }
  return enough;
}

}  // namespace bellmanite::detail

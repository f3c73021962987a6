#include "bellmanite/discount_sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/operator.hpp"
#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "bellmanite/solve.hpp"
#include "solvers/checks.hpp"
#include "solvers/timing.hpp"

namespace bellmanite {
namespace detail {
namespace {

double discount_of(const Solution& solution) {
  return std::get<Discounted>(solution.criterion).discount;
}

/// Works from high discounts to low, since at a low one the actions far from any reward all tie.
class Sweeper {
 public:
  Sweeper(const Mdp& mdp, const SolveOptions& options, std::int64_t extra_solves)
      : mdp_(mdp),
        options_(options),
        equation_(equation_for(mdp.model(), options.reward, options.minimize, 0)),
        monitor_(options),
        extra_solves_(extra_solves) {}

  Solution solve_at(double discount, const Solution* near = nullptr) {
    monitor_.poll();
    SolveOptions options = options_;
    // In continuous time the solver may work without a discount, and then takes no warm start.
    if (near != nullptr && mdp_.durations().empty()) {
      options.initial_values = near->values;
      options.initial_policy.clear();
    }
    if (!options.atol && !options.rtol) {
      const double largest = std::max(-equation_.facts.low, equation_.facts.high);
      if (largest > 0) options.atol = 1e-9 * largest / (1 - discount);
    }
    try {
      return solve(mdp_, Discounted(discount), options);
    } catch (const AccuracyError& error) {
      return error.solution();
    }
  }

  /// Takes `policy`, which is optimal at `high`, down to the discount of `low`.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as a gap is halved.
  void descend(double high, const Solution& low, DeterministicPolicy& policy) {
    constexpr double kResolution = 1e-5;
    const std::vector<StateIndex> changed = outdone(policy, low);
    const double discount = discount_of(low);
    const double halvings = std::ceil(std::log2((high - discount) / (kResolution * (1 - high))));
    const double middle = std::midpoint(discount, high);
    if (!changed.empty() && halvings > 0 && discount < middle && middle < high &&
        halvings * static_cast<double>(changed.size()) <= static_cast<double>(extra_solves_)) {
      --extra_solves_;
      descend(high, solve_at(middle, &low), policy);
      descend(middle, low, policy);
      return;
    }
    for (const StateIndex state : changed) {
      changes.push_back({discount, high, state, low.policy[state], policy[state]});
      policy[state] = low.policy[state];
    }
  }

  std::vector<PolicyChange> changes;

 private:
  /// The states, last first, where the solution's bounds prove that the policy is not optimal.
  std::vector<StateIndex> outdone(const DeterministicPolicy& policy, const Solution& solution) {
    const Model& model = equation_.model;
    const std::vector<double>& hopeful = solution.minimize ? solution.lower : solution.upper;
    const std::vector<double>& assured = solution.minimize ? solution.upper : solution.lower;
    const double rounding =
        equation_.rounding() + kRoundoff * static_cast<double>(model.transitions.longest_row);
    std::vector<StateIndex> found;
    for (StateIndex state = model.num_states() - 1; state >= 0; --state) {
      if (policy[state] == solution.policy[state]) continue;
      const PairIndex pair = *model.find_pair(state, policy[state]);
      const PairTiming timing(solution, pair);
      const double discount = timing.discount;
      double q = (timing.discounts_rewards ? discount : 1) * equation_.rewards[pair];
      double magnitude = std::abs(q);
      model.transitions.for_each(pair, [&](StateIndex next, double probability) {
        q += discount * probability * hopeful[next];
        magnitude += discount * probability * std::abs(hopeful[next]);
      });
      const double doubt =
          2 * (rounding + timing.error) * magnitude + equation_.facts.absolute_error;
      if (equation_.sign * (assured[state] - q) > doubt) found.push_back(state);
    }
    return found;
  }

  const Mdp& mdp_;
  const SolveOptions& options_;
  Equation equation_;
  Monitor monitor_;
  std::int64_t extra_solves_;
};

}  // namespace
}  // namespace detail

DiscountSweep sweep_discounts(const Mdp& mdp, std::vector<double> discounts,
                              const SolveOptions& options,
                              std::optional<std::int64_t> extra_solves) {
  if (discounts.empty()) {
    discounts = {0.1, 0.2,  0.3,  0.4,  0.5,  0.6,   0.7,   0.8,  0.85,
                 0.9, 0.93, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999};
  }
  for (const double discount : discounts) {
    if (!(discount >= 0 && discount < 1))
      detail::refuse("a discount is {}; in a sweep it must be 0 or more, and below 1", discount);
  }
  if (!options.checkpoint.empty())
    detail::refuse("a sweep is many solves, so it takes no checkpoint");
  if (extra_solves && *extra_solves < 0)
    detail::refuse("extra_solves is {}; it must be 0 or more", *extra_solves);
  std::ranges::sort(discounts);
  discounts.erase(std::unique(discounts.begin(), discounts.end()), discounts.end());
  const std::int64_t size = mdp.num_states();
  const std::int64_t count = std::ssize(discounts);
  detail::require_memory(12.0 * static_cast<double>(size) * static_cast<double>(count),
                         "keeping the values and policy of every discount");

  DiscountSweep sweep{discounts,
                      std::vector<double>(count * size),
                      DeterministicPolicy(count * size),
                      std::vector<double>(count),
                      {}};
  const std::int64_t affordable = 20'000'000 / (mdp.model().transitions.num_entries + 4000);
  detail::Sweeper sweeper(mdp, options, extra_solves.value_or(affordable));
  DeterministicPolicy policy;
  for (std::int64_t i = count - 1; i >= 0; --i) {
    const Solution solution = sweeper.solve_at(discounts[i]);
    if (i == count - 1) {
      policy = solution.policy;
    } else {
      sweeper.descend(discounts[i + 1], solution, policy);
    }
    std::ranges::copy(solution.values, sweep.values.begin() + i * size);
    std::ranges::copy(policy, sweep.policies.begin() + i * size);
    sweep.error_bounds[i] = solution.error_bound;
  }
  sweep.changes.assign(sweeper.changes.rbegin(), sweeper.changes.rend());
  return sweep;
}

}  // namespace bellmanite

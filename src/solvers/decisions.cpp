#include "solvers/decisions.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "solvers/timing.hpp"

namespace bellmanite::detail {

std::vector<Explanation::Action> best_first(std::vector<Appraisal> appraisals, bool minimize) {
  const double sign = minimize ? -1 : 1;
  double assured = -kInfinity;
  double best = -kInfinity;
  for (const Appraisal& entry : appraisals) {
    if (entry.loses_gain) continue;
    assured = std::max(assured, sign * entry.action.q - entry.doubt);
    best = std::max(best, sign * entry.action.q);
  }
  std::vector<Explanation::Action> actions;
  actions.reserve(appraisals.size());
  for (Appraisal& entry : appraisals) {
    const double q = sign * entry.action.q;
    const bool hopeless = entry.loses_gain || std::isnan(q);
    entry.action.gap = hopeless ? kInfinity : q == best ? 0 : best - q;
    entry.action.optimal = !hopeless && q + entry.doubt >= assured;
    actions.push_back(std::move(entry.action));
  }
  std::ranges::stable_sort(actions, {}, &Explanation::Action::gap);
  return actions;
}

void check_step(const SolutionBase& solution, std::int64_t step, bool needs_decision) {
  const std::optional<std::int64_t> horizon = horizon_of(solution);
  if (step < 0) refuse("there is no step {}", step);
  if (horizon && step >= *horizon + (needs_decision ? 0 : 1)) {
    refuse("there is no step {} in a horizon of {}, whose first step is 0", step, *horizon);
  }
}

double value_at(const SolutionBase& solution, StateIndex state, std::int64_t step) {
  check_step(solution, step, false);
  if (step == 0 || solution.values_by_step.empty()) return solution.values[state];
  return solution.values_by_step[step * solution.values.size() + state];
}

std::span<const double> values_after(const SolutionBase& solution, std::int64_t step) {
  if (std::holds_alternative<Average>(solution.criterion)) return solution.bias;
  if (!horizon_of(solution)) return solution.values;
  const std::size_t size = solution.values.size();
  return std::span(solution.values_by_step).subspan((step + 1) * size, size);
}

double error_after(const SolutionBase& solution, std::int64_t step, StateIndex state) {
  if (!horizon_of(solution)) {
    if (solution.lower[state] == solution.upper[state]) return 0;
    return std::max(solution.upper[state] - solution.values[state],
                    solution.values[state] - solution.lower[state]);
  }
  const std::vector<double>& errors = solution.errors_by_step;
  const bool by_state = errors.size() == solution.values_by_step.size();
  return errors.at(by_state ? (step + 1) * solution.values.size() + state : step + 1);
}

}  // namespace bellmanite::detail

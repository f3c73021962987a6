#include "solvers/checks.hpp"

#include <cmath>

#include "base/ranges.hpp"
#include "base/refuse.hpp"

namespace bellmanite::detail {

void check_discount(double discount) {
  if (!(discount >= 0 && discount <= 1)) {
    refuse("the discount is {}; it must be from 0 to 1", discount);
  }
}

void check_values(StateIndex states, const Place& place, std::span<const double> values,
                  std::string_view what) {
  if (std::ssize(values) != states) {
    refuse("there are {} {}s for {} states", values.size(), what, states);
  }
  for (StateIndex state = 0; state < states; ++state) {
    if (!std::isfinite(values[state])) refuse("{}: {} is {}", place(state), what, values[state]);
  }
}

void check_horizon(StateIndex states, const Place& place, const FiniteHorizon& criterion) {
  if (criterion.horizon < 0) refuse("the horizon is {}; it must be 0 or more", criterion.horizon);
  require_memory((static_cast<double>(criterion.horizon) + 1) * (12.0 * states + 8),
                 "keeping the values and policy of every step");
  check_discount(criterion.discount);
  if (!criterion.terminal_values.empty()) {
    check_values(states, place, criterion.terminal_values, "terminal value");
  }
}

void check_options(const SolveOptions& options) {
  if (options.checkpoint_seconds && !(*options.checkpoint_seconds >= 0)) {
    refuse("checkpoint_seconds is {}; it must be 0 or more", *options.checkpoint_seconds);
  }
  if (options.max_iterations && *options.max_iterations < 1) {
    refuse("max_iterations is {}; bounds need at least 1", *options.max_iterations);
  }
  check_limits(options);
  if (options.evaluation_sweeps < 0) {
    refuse("evaluation_sweeps is {}; it must be 0 or more", options.evaluation_sweeps);
  }
}

void check_finite(const Change& change, Operator& op) {
  // The bounds need some room above the values.
  constexpr double kLargest = 1e305;
  if (!std::isnan(change.poison) && std::max(-change.after_low, change.after_high) < kLargest)
    return;
  op.confirm_model();
  refuse("the values grow past {}, near the largest double; scale the rewards down", kLargest);
}

void check_finite(double error_bound) {
  if (std::isfinite(error_bound)) return;
  refuse("the bounds grow past the largest double; scale the rewards down");
}

Equation equation_for(const Model& model, std::string_view reward, bool minimize, double discount) {
  const Reward& objective = model.objective(reward, minimize);
  return {model, objective.expected, objective.facts, minimize ? -1.0 : 1.0, discount};
}

}  // namespace bellmanite::detail

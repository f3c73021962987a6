#include "solvers/checks.hpp"

#include <cmath>

#include "base/refuse.hpp"

namespace bellmanite::detail {

void check_discount(double discount) {
  if (!(discount >= 0 && discount <= 1)) {
    refuse("the discount is {}; it must be from 0 to 1", discount);
  }
}

void check_values(const Model& model, std::span<const double> values, std::string_view what) {
  if (std::ssize(values) != model.num_states()) {
    refuse("there are {} {}s for {} states", values.size(), what, model.num_states());
  }
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (!std::isfinite(values[state]))
      refuse("{}: {} is {}", model.place(state), what, values[state]);
  }
}

void check_options(const SolveOptions& options) {
  for (const auto& [name, value] :
       {std::pair("rtol", options.rtol), std::pair("atol", options.atol)}) {
    if (value && !(*value >= 0 && std::isfinite(*value))) {
      refuse("{} is {}; it must be a finite number, 0 or more", name, *value);
    }
  }
  if (options.time_limit && !(*options.time_limit >= 0)) {
    refuse("time_limit is {}; it must be 0 or more seconds", *options.time_limit);
  }
  if (options.max_iterations && *options.max_iterations < 1) {
    refuse("max_iterations is {}; bounds need at least 1", *options.max_iterations);
  }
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

void write_policy(const Model& model, std::span<const std::int32_t> choices,
                  std::span<ActionIndex> out, Team& team) {
  team.split(model.num_states(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      out[state] = model.num_pairs(state) == 0 ? kNoAction : model.action_at(state, choices[state]);
    }
  });
}

}  // namespace bellmanite::detail

#include "solvers/span_bounds.hpp"

#include "solvers/timing.hpp"

namespace bellmanite::detail {

SpanBounds::SpanBounds(const EquationFacts& facts, const Change& change, double shift) {
  const double discount = facts.discount;
  const double horizon = 1 / (1 - discount);
  const double before = std::max(-change.before_low, change.before_high);
  const double after = std::max(-change.after_low, change.after_high);
  const double largest_change = std::max(-change.change_low, change.change_high);
  // How far the computed T v may be from the exact one. Only the rewards' own error scales with Q.
  const double rounding =
      facts.rounding * discount * before +
      (facts.rewards.relative_error + 3 * kRoundoff) * (after + std::abs(shift)) +
      facts.rewards.absolute_error + kUnderflow;
  // What the arithmetic from here to a state's bounds may lose.
  const double padding = 8 * kRoundoff * (after + (largest_change + std::abs(shift)) * horizon);
  // The change and the shift may be far larger than their difference.
  const double largest_step =
      std::max(shift - discount * change.change_low, discount * change.change_high - shift);
  const double largest_value = after + (largest_step + rounding) * horizon;
  noise = (rounding + typing_error(discount) * largest_value) * horizon * (1 + 1e-6) + padding;
  below = (discount * change.change_low - shift) * horizon - noise;
  above = (discount * change.change_high - shift) * horizon + noise;
  // A terminal state pins the values, and moving the rest would spoil their residual.
  estimate = facts.terminal_states > 0 ? 0 : below / 2 + above / 2;
  error = std::max(above - estimate, estimate - below) + padding;
  smallest = std::max({change.after_low + below, -(change.after_high + above), 0.0});
  largest = std::max(-(change.after_low + below), change.after_high + above);
}

Enclosure SpanBounds::enclose(Operator& op, Team& team) const {
  const std::span<const double> backed_up = op.backed_up();
  const Terminals is_terminal = op.terminals();
  Enclosure enclosure(op.size());
  team.split(op.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      if (is_terminal(state)) continue;
      enclosure.values[state] = backed_up[state] + estimate;
      enclosure.lower[state] = backed_up[state] + below;
      enclosure.upper[state] = backed_up[state] + above;
    }
  });
  return enclosure;
}

}  // namespace bellmanite::detail

#include "backends/absorbing_chain.hpp"

#include "backends/cpu/linear/fill_order.hpp"
#include "backends/cpu/linear/orders.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

AbsorbingChain::AbsorbingChain(Elimination factors, std::vector<StateIndex> order,
                               const Transitions& rows)
    : factors_(std::move(factors)),
      order_(std::move(order)),
      rounding_(1.01 *
                (factors_.rounding() + 2 * (rows.relative_error + kRoundoff) * rows.num_states)),
      steps_(sums(std::vector<double>(rows.num_states, 1))) {}

std::optional<AbsorbingChain> AbsorbingChain::eliminate(const Transitions& rows, double budget,
                                                        Context& context) {
  const auto in_order = [&](std::span<const StateIndex> order, double products) {
    return Elimination::factor(FlowMatrix::of_policy(rows, 1, order), products, context.monitor);
  };
  const double quick = strategy::first_elimination_budget(static_cast<double>(rows.num_entries));
  std::vector<StateIndex> order;
  if (rows.num_states > strategy::kFewestStatesToSweep) {
    order = depth_first_order(rows, context.monitor, upstream_states(rows));
  }
  std::optional<Elimination> factors = in_order(order, std::min(budget, quick));
  if (!factors && budget > quick) {
    order = fill_order(rows, context.monitor);
    factors = in_order(order, budget);
  }
  if (!factors) return std::nullopt;
  context.note("elimination");
  AbsorbingChain chain(std::move(*factors), std::move(order), rows);
  const auto in_range = [](double steps) { return steps < 1e250; };
  if (!std::ranges::all_of(chain.steps_, in_range) || chain.rounding_ > 1e-3) return std::nullopt;
  return chain;
}

std::vector<double> AbsorbingChain::sums(std::span<const double> rewards) const {
  std::vector<double> found(rewards.begin(), rewards.end());
  if (order_.empty()) {
    factors_.solve(found);
    return found;
  }
  std::vector<double> ordered(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) ordered[i] = found[order_[i]];
  factors_.solve(ordered);
  for (std::size_t i = 0; i < found.size(); ++i) found[order_[i]] = ordered[i];
  return found;
}

std::vector<Interval> AbsorbingChain::enclose(std::span<const double> rewards) const {
  std::vector<Interval> found(rewards.size());
  std::vector<double> part(rewards.size());
  for (const double sign : {1.0, -1.0}) {
    std::ranges::transform(rewards, part.begin(),
                           [&](double r) { return std::max(sign * r, 0.0); });
    if (std::ranges::max(part) == 0) continue;
    part = sums(part);
    // Each step may lose to underflow a little of the reward, and of the sums that follow.
    const double lost_in_step = kUnderflow * (1 + std::ranges::max(part));
    for (std::size_t state = 0; state < part.size(); ++state) {
      const double error = rounding_ * part[state] + lost_in_step * steps_[state];
      found[state].low += sign * part[state] - error;
      found[state].high += sign * part[state] + error;
    }
  }
  return found;
}

}  // namespace bellmanite::detail

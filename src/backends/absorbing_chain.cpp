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

bool AbsorbingChain::add_sums(const Transitions& rows, std::span<const double> rewards,
                              std::span<WideNumber> totals, Monitor& monitor) const {
  const auto state_at = [&](StateIndex place) { return order_.empty() ? place : order_[place]; };
  std::vector<double> earned(rewards.size());
  std::vector<double> leak(rewards.size());
  for (StateIndex place = 0; place < rows.num_states; ++place) {
    earned[place] = rewards[state_at(place)];
    leak[place] = rows.row(state_at(place)).length == 0 ? 1 : 0;
  }
  factors_.gather(earned);
  factors_.gather(leak);
  std::vector<WideNumber> found(rewards.size());
  for (StateIndex place = rows.num_states - 1; place >= 0; --place) {
    // Each sum is that of the likeliest state to come next, and a difference.
    const Elimination::Onward row = factors_.onward(place);
    const auto likeliest = std::ranges::max_element(row.flow);
    WideNumber& sum = found[place];
    if (!row.flow.empty() && *likeliest > leak[place])
      sum = found[row.to[likeliest - row.flow.begin()]];
    double difference = earned[place] - leak[place] * sum.value();
    for (std::size_t i = 0; i < row.to.size(); ++i)
      difference += row.flow[i] * found[row.to[i]].minus(sum);
    difference *= row.inverse_pivot;
    if (!std::isfinite(difference)) return false;
    sum.add(difference);
    totals[state_at(place)].add(sum);
    monitor.count_work(16 * (1 + std::ssize(row.to)));
  }
  return true;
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

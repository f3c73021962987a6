#include "backends/cpu/linear/incomplete_factors.hpp"

#include <algorithm>

#include "backends/cpu/linear/orders.hpp"

namespace bellmanite::detail {

IncompleteFactors::IncompleteFactors(const Transitions& rows, double discount, Context& context)
    : context_(context), inverse_pivots_(rows.num_states) {
  context.note("incomplete factors");
  const std::vector<StateIndex> order = downstream_order(rows, context.team);
  links_ = Buffer<Link>(rows.num_entries + 1);
  Link* lower = links_.begin();
  Link* upper = links_.end() - 1;
  // For the states that have had their turn, the share of the pivot that goes to later ones.
  constexpr double kLater = -1;
  Buffer<double> passed_on(rows.num_states, kLater);
  for (const StateIndex state : order) {
    double returned = 0;
    double onward = 0;
    passed_on[state] = 1;
    rows.for_each(state, [&](StateIndex next, double probability) {
      returned += probability * std::max(passed_on[next], 0.0);
      onward -= probability * std::min(passed_on[next], 0.0);
    });
    const double inverse_pivot = 1 / (1 - discount * std::min(returned, 1.0));
    inverse_pivots_[state] = static_cast<float>(inverse_pivot);
    rows.for_each(state, [&](StateIndex next, double probability) {
      *lower = *upper = {state, next, static_cast<float>(discount * probability * inverse_pivot)};
      const bool is_later = passed_on[next] < 0;
      upper -= static_cast<int>(is_later);
      lower += static_cast<int>(!is_later) - static_cast<int>(next == state);
    });
    passed_on[state] = std::min(discount * onward * inverse_pivot, 1.0);
    context.monitor.count_work(rows.longest_row);
  }
  lower_ = {links_.begin(), lower};
  upper_ = {upper + 1, links_.end()};
}

void IncompleteFactors::apply(std::span<const double> in, std::span<double> out) {
  context_.team.split(std::ssize(in), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) out[i] = inverse_pivots_[i] * in[i];
  });
  for (const std::span<const Link> links : {lower_, upper_}) {
    for (const Link& link : links) out[link.from] += link.weight * out[link.to];
    context_.monitor.count_work(std::ssize(links));
  }
}

}  // namespace bellmanite::detail

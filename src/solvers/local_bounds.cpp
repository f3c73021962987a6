#include "solvers/local_bounds.hpp"

#include <numeric>

#include "solvers/bound_search.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::detail {
namespace {

void inflate_into(std::span<const double> values, Inflation inflation, std::span<double> out) {
  for (std::size_t state = 0; state < values.size(); ++state) {
    out[state] = inflation.input(values[state]);
  }
}

void inflate_output(Operator& op, Inflation inflation) {
  const std::span<double> values = op.backed_up();
  const Terminals is_terminal = op.terminals();
  for (StateIndex state = 0; state < std::ssize(values); ++state) {
    if (!is_terminal(state)) values[state] = inflation.output(values[state]);
  }
}

bool allows_zero(const Enclosure& enclosure, std::size_t state) {
  return enclosure.lower[state] <= 0 && enclosure.upper[state] >= 0;
}

}  // namespace

Inflation directed_rounding(const EquationFacts& facts, std::span<const double> values,
                            double direction, Ranks& ranks) {
  double smallest = kInfinity;
  for (const double value : values)
    smallest = value == 0 ? smallest : std::min(smallest, std::abs(value));
  const double absolute =
      facts.rewards.absolute_error + (facts.may_underflow(ranks.least(smallest)) ? kUnderflow : 0);
  return {direction * (facts.rounding + 2 * kRoundoff), direction * 2 * absolute};
}

void inflated_backup(Operator& op, std::span<const double> values, Inflation inflation) {
  inflate_into(values, inflation, op.values());
  check_finite(op.backup(), op);
  inflate_output(op, inflation);
}

bool prove_zeros(Operator& op, std::span<const std::int32_t> choices, Enclosure& enclosure,
                 Ranks& ranks) {
  const std::size_t size = enclosure.values.size();
  std::vector<double> bound(size);
  for (const double direction : {1.0, -1.0}) {
    const std::vector<double>& known = direction > 0 ? enclosure.upper : enclosure.lower;
    for (std::size_t state = 0; state < size; ++state) {
      bound[state] = allows_zero(enclosure, state) ? 0 : known[state];
    }
    const Inflation rounding = directed_rounding(op.facts(), bound, direction, ranks);
    if (direction > 0) {
      inflated_backup(op, bound, rounding);
    } else {
      inflate_into(bound, rounding, op.values());
      op.set_choices(choices);
      op.policy_backup();
      inflate_output(op, rounding);
    }
    const std::span<const double> backed_up = op.backed_up();
    bool fails = false;
    for (std::size_t state = 0; state < size && !fails; ++state) {
      fails = allows_zero(enclosure, state) && !(direction * backed_up[state] <= 0);
    }
    if (ranks.any(fails)) return false;
  }
  for (std::size_t state = 0; state < size; ++state) {
    if (!allows_zero(enclosure, state)) continue;
    enclosure.values[state] = enclosure.lower[state] = enclosure.upper[state] = 0;
  }
  return true;
}

Ending tighten_locally(Operator& op, const Tolerance& tolerance, Context& context,
                       std::span<std::int32_t> choices, Enclosure& enclosure) {
  context.note("local bounds");
  const double leak = 1 - op.facts().discount;
  const double least_surplus = BoundSearch::least_surplus(op.facts());
  if (least_surplus > leak / 64) return Ending::kRounding;
  const auto [low, high] = std::ranges::minmax(enclosure.values);
  const double size = context.team.ranks().most(std::max({-low, high, kUnderflow}));
  // A bound ends up about surplus * |V| / leak away. More surplus is quicker to settle.
  const double ample = std::min(tolerance.at(size) / size, 1e-3) * leak / 64;

  for (double surplus = std::max(ample, least_surplus);; surplus = least_surplus) {
    Enclosure local(std::ssize(enclosure.values));
    for (std::size_t state = 0; state < local.values.size(); ++state) {
      local.upper[state] = allows_zero(enclosure, state) ? 0 : enclosure.values[state];
    }
    BoundSearch search(op, context, surplus);
    const bool has_upper = search.find(+1, local.upper);
    local.lower = local.upper;
    if (!has_upper || !search.find(-1, local.lower)) {
      return context.monitor.at_limit() ? Ending::kUserLimit : Ending::kStalled;
    }
    for (std::size_t state = 0; state < local.values.size(); ++state) {
      local.values[state] = std::midpoint(local.lower[state], local.upper[state]);
    }
    const bool within = local.is_within(tolerance, context.team);
    const double error = local.largest_error(context.team);
    if (within || error <= std::max(enclosure.largest_error(context.team), tolerance.at(size))) {
      enclosure = std::move(local);
      std::ranges::copy(op.choices(), choices.begin());
    }
    if (within) return Ending::kWithinTolerance;
    if (surplus == least_surplus) return Ending::kRounding;
  }
}

}  // namespace bellmanite::detail

#include "solvers/local_bounds.hpp"

#include <numeric>

#include "solvers/checks.hpp"

namespace bellmanite::detail {
namespace {

void inflate_into(std::span<const double> values, Inflation inflation, std::span<double> out) {
  for (std::size_t state = 0; state < values.size(); ++state) {
    out[state] = inflation.input(values[state]);
  }
}

void inflate_output(const Model& model, Inflation inflation, std::span<double> values) {
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (model.num_pairs(state) > 0) values[state] = inflation.output(values[state]);
  }
}

bool allows_zero(const Enclosure& enclosure, std::size_t state) {
  return enclosure.lower[state] <= 0 && enclosure.upper[state] >= 0;
}

/// Finds a bound as the fixed point of a backup that is inflated by more than rounding needs. The
/// surplus is the slack in which the inequality of the bound can be verified.
class BoundSearch {
 public:
  BoundSearch(const Equation& equation, Operator& op, Context& context, double surplus)
      : equation_(equation),
        op_(op),
        context_(context),
        surplus_(surplus),
        proven_(equation.model.num_states()) {}

  /// On success the operator's policy is greedy for the bound.
  bool find(double direction, std::vector<double>& bound) {
    constexpr int kPatience = 40;
    constexpr int kMostSweeps = 32;
    std::int64_t fewest_unsettled = INT64_MAX;
    int setbacks = 0;
    for (int sweeps = 1; setbacks < kPatience; sweeps = std::min(2 * sweeps, kMostSweeps)) {
      if (context_.monitor.at_limit()) return false;
      ++context_.monitor.progress.iterations;
      const Inflation rounding = directed_rounding(equation_, bound, direction);
      const Inflation inflation{direction * surplus_, 4 * rounding.absolute};
      inflated_backup(equation_.model, op_, bound, rounding);
      std::ranges::copy(op_.backed_up(), proven_.begin());
      const std::vector<std::int32_t> choices(op_.choices().begin(), op_.choices().end());
      inflated_backup(equation_.model, op_, bound, inflation);
      const std::int64_t unsettled = keep_unsettled_residuals(direction, bound);
      if (unsettled == 0) {
        op_.set_choices(choices);
        return true;
      }
      setbacks = unsettled < fewest_unsettled ? 0 : setbacks + 1;
      fewest_unsettled = std::min(fewest_unsettled, unsettled);
      // A Newton step settles the largest residuals, and sweeps reach the values far below them.
      newton_step(bound);
      std::ranges::copy(bound, op_.values().begin());
      op_.sweep_outward({.sweeps = sweeps, .inflation = inflation});
      std::ranges::copy(op_.values(), bound.begin());
    }
    return false;
  }

 private:
  /// Leaves in backed_up the residuals that are not yet well within their state's slack, and counts
  /// the states where the bound fails or is looser than it need be.
  std::int64_t keep_unsettled_residuals(double direction, std::span<const double> bound) {
    const std::span<double> target = op_.backed_up();
    std::int64_t unsettled = 0;
    for (std::size_t state = 0; state < bound.size(); ++state) {
      const double slack = std::abs(target[state] - proven_[state]);
      const double residual = target[state] - bound[state];
      const bool holds = direction * bound[state] >= direction * proven_[state];
      unsettled += static_cast<std::int64_t>(!holds || std::abs(residual) > 2 * slack);
      target[state] = std::abs(residual) > slack / 2 ? residual : 0;
    }
    return unsettled;
  }

  void newton_step(std::span<double> bound) {
    constexpr double kTrusted = 1e-6;
    const auto largest = [](std::span<const double> vector) {
      const auto [low, high] = std::ranges::minmax(vector);
      return std::max(-low, high);
    };
    std::ranges::fill(op_.values(), 0);
    op_.evaluate({.residual = kTrusted / 100 * largest(op_.backed_up())});
    const std::span<const double> step = op_.values();
    // The solver's error is small only beside the largest step, and would drown smaller values.
    const double noise = kTrusted * largest(step);
    for (std::size_t state = 0; state < bound.size(); ++state) {
      if (std::abs(step[state]) <= noise) continue;
      bound[state] += step[state];
      if (std::abs(bound[state]) <= kTrusted * std::abs(step[state])) bound[state] = 0;
    }
  }

  const Equation& equation_;
  Operator& op_;
  Context& context_;
  double surplus_;
  std::vector<double> proven_;
};

}  // namespace

Inflation directed_rounding(const Equation& equation, std::span<const double> values,
                            double direction) {
  double smallest = kInfinity;
  for (const double value : values)
    smallest = value == 0 ? smallest : std::min(smallest, std::abs(value));
  const double absolute =
      equation.facts.absolute_error + (equation.may_underflow(smallest) ? kUnderflow : 0);
  return {direction * (equation.rounding() + 2 * kRoundoff), direction * 2 * absolute};
}

void inflated_backup(const Model& model, Operator& op, std::span<const double> values,
                     Inflation inflation) {
  inflate_into(values, inflation, op.values());
  check_finite(op.backup(), op);
  inflate_output(model, inflation, op.backed_up());
}

bool prove_zeros(const Equation& equation, Operator& op, std::span<const std::int32_t> choices,
                 Enclosure& enclosure) {
  const std::size_t size = enclosure.values.size();
  std::vector<double> bound(size);
  for (const double direction : {1.0, -1.0}) {
    const std::vector<double>& known = direction > 0 ? enclosure.upper : enclosure.lower;
    for (std::size_t state = 0; state < size; ++state) {
      bound[state] = allows_zero(enclosure, state) ? 0 : known[state];
    }
    const Inflation rounding = directed_rounding(equation, bound, direction);
    if (direction > 0) {
      inflated_backup(equation.model, op, bound, rounding);
    } else {
      inflate_into(bound, rounding, op.values());
      op.set_choices(choices);
      op.policy_backup();
      inflate_output(equation.model, rounding, op.backed_up());
    }
    const std::span<const double> backed_up = op.backed_up();
    for (std::size_t state = 0; state < size; ++state) {
      if (allows_zero(enclosure, state) && !(direction * backed_up[state] <= 0)) return false;
    }
  }
  for (std::size_t state = 0; state < size; ++state) {
    if (!allows_zero(enclosure, state)) continue;
    enclosure.values[state] = enclosure.lower[state] = enclosure.upper[state] = 0;
  }
  return true;
}

Ending tighten_locally(const Equation& equation, Operator& op, const Tolerance& tolerance,
                       Context& context, std::span<std::int32_t> choices, Enclosure& enclosure) {
  context.note("local bounds");
  const double leak = 1 - equation.discount;
  const double least_surplus = 4 * (equation.rounding() + 2 * kRoundoff);
  if (least_surplus > leak / 64) return Ending::kRounding;
  const auto [low, high] = std::ranges::minmax(enclosure.values);
  const double size = std::max({-low, high, kUnderflow});
  // A bound ends up about surplus * |V| / leak away. More surplus is quicker to settle.
  const double ample = std::min(tolerance.at(size) / size, 1e-3) * leak / 64;

  for (double surplus = std::max(ample, least_surplus);; surplus = least_surplus) {
    Enclosure local(std::ssize(enclosure.values));
    for (std::size_t state = 0; state < local.values.size(); ++state) {
      local.upper[state] = allows_zero(enclosure, state) ? 0 : enclosure.values[state];
    }
    BoundSearch search(equation, op, context, surplus);
    const bool has_upper = search.find(+1, local.upper);
    local.lower = local.upper;
    if (!has_upper || !search.find(-1, local.lower)) {
      return context.monitor.at_limit() ? Ending::kUserLimit : Ending::kStalled;
    }
    for (std::size_t state = 0; state < local.values.size(); ++state) {
      local.values[state] = std::midpoint(local.lower[state], local.upper[state]);
    }
    const bool within = !local.first_miss(tolerance, context.team);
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

#include "analysis/long_run.hpp"

#include <numeric>

#include "analysis/chain.hpp"
#include "analysis/visits.hpp"
#include "base/random.hpp"

namespace bellmanite::detail {
namespace {

constexpr StateIndex kNoAnchor = -1;

double sum_of(std::span<const double> values) {
  return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
}

StateIndex position_of_largest(const auto& values) {
  return static_cast<StateIndex>(std::ranges::max_element(values) - values.begin());
}

/// A state that a walk comes to often, so that the returns to it are soon.
StateIndex busy_state(const Transitions& rows) {
  const std::int64_t steps = std::min<std::int64_t>(64 + rows.num_states / 2, 30'000);
  RandomStream random(0);
  std::vector<std::int32_t> visits(rows.num_states);
  StateIndex state = 0;
  for (std::int64_t step = -steps; step < steps; ++step) {
    const kernels::Row row = rows.row(state);
    double left = random.uniform();
    for (std::int32_t i = 0; i < row.length && left >= 0; ++i) {
      state = row.next[i];
      left -= row.probability[i];
    }
    visits[state] += static_cast<std::int32_t>(step >= 0);
  }
  return position_of_largest(visits);
}

class Flow {
 public:
  Flow(const Chain& chain, std::vector<double> start, double tolerance, Context& context)
      : chain_(chain),
        tolerance_(tolerance),
        context_(context),
        // Dividing by the chance to move adds the roundings of that sum.
        row_error_(2 * chain.error() + static_cast<double>(chain.longest_row() + 6) * kRoundoff),
        inflow_(std::move(start)),
        local_(inflow_.size()) {
    result.probabilities.resize(inflow_.size());
    result.error_bound = 4 * kRoundoff;
  }

  [[nodiscard]] bool endless(StateIndex component) const {
    return chain_.closed(component) &&
           std::ranges::none_of(chain_.members(component),
                                [&](StateIndex state) { return chain_.lost(state) > 0; });
  }

  void pass(StateIndex component) {
    const std::span<const StateIndex> members = chain_.members(component);
    context_.monitor.count_work(std::ssize(members) * (16 + chain_.longest_row()));
    if (members.size() == 1 && !chain_.closed(component)) {
      result.error_bound += row_error_ * inflow_[members[0]];
      return depart(members[0], inflow_[members[0]]);
    }
    std::vector<double> entries;
    entries.reserve(members.size());
    for (const StateIndex state : members) entries.push_back(inflow_[state]);
    const double mass = sum_of(entries);
    result.error_bound += kUnderflow * static_cast<double>(members.size());
    if (mass == 0) return;
    if (members.size() == 1 || endless(component)) return settle(component, mass);

    for (double& entry : entries) entry /= mass;
    const Visits visits =
        count_visits(jumps(component, kNoAnchor), entries, {}, tolerance_, context_);
    result.error_bound += mass * (std::min(visits.error, 1.0) + 2 * row_error_);
    if (!(visits.error < 1)) return;
    for (std::size_t i = 0; i < members.size(); ++i) depart(members[i], mass * visits.counts[i]);
  }

  /// Spreads mass over a component that nothing leaves, by the time spent in each state between
  /// two visits to one of them.
  void settle(StateIndex component, double mass) {
    const std::span<const StateIndex> members = chain_.members(component);
    if (members.size() == 1) {
      result.probabilities[members[0]] = mass;
      return;
    }
    std::vector<double> times;
    times.reserve(members.size());
    for (const StateIndex state : members) times.push_back(chain_.duration(state) / leaving(state));
    const auto between_visits = [&](StateIndex anchor) {
      return count_visits(jumps(component, members[anchor]), unit(members.size(), anchor), times,
                          tolerance_, context_);
    };
    Visits visits = between_visits(busy_state(jumps(component, kNoAnchor).rows));
    if (visits.overflowed) visits = between_visits(likeliest_state(component));
    if (visits.error < 1) {
      std::ranges::transform(times, visits.counts, times.begin(), std::multiplies());
    }
    const double total = sum_of(times);
    const bool known = visits.error < 1 && std::isfinite(total);
    result.error_bound += 2 * mass * (known ? visits.error + row_error_ : 1);
    for (std::size_t i = 0; known && i < members.size(); ++i) {
      result.probabilities[members[i]] = mass * (times[i] / total);
    }
  }

  Distribution result;

 private:
  static std::vector<double> unit(std::size_t size, StateIndex position) {
    std::vector<double> vector(size);
    vector[position] = 1;
    return vector;
  }

  /// The chance that a step moves on or ends.
  [[nodiscard]] double leaving(StateIndex state) const {
    double sum = chain_.lost(state);
    chain_.for_each_move(state, [&](StateIndex, double probability) { sum += probability; });
    return sum;
  }

  /// Books what so many departures from a state take out of its component.
  void depart(StateIndex state, double count) {
    const double sum = leaving(state);
    result.probabilities[state] = count * (chain_.lost(state) / sum);
    chain_.for_each_move(state, [&](StateIndex next, double probability) {
      if (chain_.component_of(next) == chain_.component_of(state)) return;
      inflow_[next] += count * (probability / sum);
      result.error_bound += kRoundoff * inflow_[next];
    });
  }

  /// The moves within a component. Leaving it is an exit, and so is coming to the anchor.
  JumpChain jumps(StateIndex component, StateIndex anchor) {
    const std::span<const StateIndex> members = chain_.members(component);
    const auto size = static_cast<StateIndex>(members.size());
    std::int64_t count = 0;
    for (StateIndex i = 0; i < size; ++i) {
      local_[members[i]] = i;
      chain_.for_each_move(members[i], [&](StateIndex, double) { ++count; });
    }
    JumpChain found(size, count);
    Transitions& rows = found.rows;
    rows.starts[0] = count = 0;
    for (StateIndex i = 0; i < size; ++i) {
      const double sum = leaving(members[i]);
      double exit = chain_.lost(members[i]);
      chain_.for_each_move(members[i], [&](StateIndex next, double probability) {
        if (next == anchor || chain_.component_of(next) != component) {
          exit += probability;
          return;
        }
        rows.own_next[count] = local_[next];
        rows.own_probability[count++] = probability / sum;
      });
      found.exits[i] = exit / sum;
      rows.starts[i + 1] = count;
    }
    found.error = row_error_;
    found.finish();
    return found;
  }

  /// For a chain so lopsided that a walk found a state of no account. A faint chance to end keeps
  /// the counts in range.
  StateIndex likeliest_state(StateIndex component) {
    JumpChain fading = jumps(component, kNoAnchor);
    std::ranges::fill(fading.exits, 1e-200);
    const Visits visits = count_visits(fading, unit(fading.exits.size(), 0), {}, 0.5, context_);
    return visits.counts.empty() ? 0 : position_of_largest(visits.counts);
  }

  const Chain& chain_;
  double tolerance_;
  Context& context_;
  double row_error_;
  std::vector<double> inflow_;
  /// Each state's position in the component at hand.
  std::vector<StateIndex> local_;
};

/// Shares each state's probability among its pairs, as they share the discount lost or the time.
void share_among_pairs(const Course& course, const Chain& chain, Distribution& result) {
  const PolicyView policy = course.policy();
  result.pair_probabilities = result_vector<double>(course.model().num_pairs());
  for (StateIndex state = 0; state < course.model().num_states(); ++state) {
    if (result.probabilities[state] == 0 || course.ends_in(state)) continue;
    const auto claim = [&](PairIndex pair, double weight) {
      return weight * (chain.lost(state) > 0 ? course.lost(pair) : course.duration(pair));
    };
    double sum = 0;
    policy.for_each(state, [&](PairIndex pair, double weight) { sum += claim(pair, weight); });
    policy.for_each(state, [&](PairIndex pair, double weight) {
      result.pair_probabilities[pair] = result.probabilities[state] * (claim(pair, weight) / sum);
    });
  }
}

}  // namespace

Distribution long_run(const Course& course, const DistributionOptions& options, Context& context) {
  const Chain chain(course, context);
  // A component's error may double when it is normalised, and the components' errors add up.
  Flow flow(chain, course.start, options.atol / 4, context);
  const bool discounted = course.timing.discount < 1 || !course.timing.kept.empty();
  const StateIndex count = chain.num_components();
  for (StateIndex component = 0; !discounted && component < count; ++component) {
    flow.result.recurrent_classes += static_cast<std::int64_t>(chain.closed(component));
  }
  if (flow.result.recurrent_classes == 1) {
    flow.settle(count - 1, 1);
  } else {
    for (StateIndex component = 0; component < count; ++component) flow.pass(component);
  }
  if (options.pairs) share_among_pairs(course, chain, flow.result);
  return std::move(flow.result);
}

}  // namespace bellmanite::detail

#include "backends/cpu/sweeps.hpp"

#include <cmath>
#include <numeric>

#include "base/rounding.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::detail {
namespace {

/// Calls visit(state) for each in turn, on this thread, and stays open to cancelling.
template <typename Visit>
void for_each_state(const Model& model, Context& context, const Visit& visit) {
  std::int64_t since_poll = 0;
  const std::int64_t grain = model.transitions.grain();
  for (StateIndex i = 0; i < model.num_states(); ++i) {
    since_poll += 1 + model.num_pairs(visit(i));
    if (since_poll < grain) continue;
    context.monitor.poll();
    since_poll = 0;
  }
}

/// The value at which the state's own equation holds, given the others.
double settled_value(const Model& model, const kernels::Choices& terms, Inflation inflation,
                     const double* values, StateIndex state) {
  double top = model.num_pairs(state) == 0 ? 0 : -kInfinity;
  for (PairIndex pair = terms.first_pair[state]; pair < terms.first_pair[state + 1]; ++pair) {
    if (std::isinf(terms.reward[pair])) continue;
    double elsewhere = 0;
    double stay = 0;
    model.transitions.for_each(pair, [&](StateIndex next, double probability) {
      stay += next == state ? probability : 0;
      elsewhere += next == state ? 0 : probability * inflation.input(values[next]);
    });
    const double rest =
        inflation.output(q_value(terms, terms.reward[pair], elsewhere) + terms.shift);
    const double growth = 1 + 2 * (rest < 0 ? -inflation.relative : inflation.relative);
    top = std::max(top, rest / (1 - terms.discount * stay * growth));
  }
  return top;
}

}  // namespace

void sweep_in_order(const Model& model, const kernels::Choices& terms, Context& context,
                    std::span<double> values) {
  const kernels::Rows rows = model.transitions.rows();
  Buffer<double> expectations;
  std::int32_t choice = 0;
  for_each_state(model, context, [&](StateIndex state) {
    expectations.make_room(model.num_pairs(state));
    context.kernels.expect_range(rows, values.data(), model.first_pair[state],
                                 model.num_pairs(state), expectations.data());
    context.kernels.best_of_list(terms, expectations.data(), state, state + 1,
                                 {values.data(), &choice});
    return state;
  });
}

OutwardSweeps::OutwardSweeps(const Model& model, Context& context)
    : model_(model), context_(context), first_source_(model.num_states() + std::int64_t{2}, 0) {
  // Read once and kept, so that counting and placing cannot disagree.
  std::vector<StateIndex> targets;
  Buffer<std::int64_t> ends(model.num_states());
  Buffer<StateIndex> last_source(model.num_states(), -1);
  for_each_state(model, context, [&](StateIndex state) {
    last_source[state] = state;
    for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
      model.transitions.for_each(pair, [&](StateIndex next, double /*probability*/) {
        if (std::exchange(last_source[next], state) == state) return;
        targets.push_back(next);
        ++first_source_[next + std::int64_t{2}];
      });
    }
    ends[state] = std::ssize(targets);
    return state;
  });
  std::partial_sum(first_source_.begin(), first_source_.end(), first_source_.begin());
  sources_ = Buffer<StateIndex>(std::ssize(targets));
  std::int64_t edge = 0;
  for_each_state(model, context, [&](StateIndex state) {
    for (; edge < ends[state]; ++edge) sources_[first_source_[targets[edge] + 1]++] = state;
    return state;
  });
}

std::vector<StateIndex> OutwardSweeps::order(std::span<const double> values) const {
  std::vector<StateIndex> found;
  found.reserve(values.size());
  std::vector<bool> seen(values.size());
  std::size_t done = 0;
  const auto spread_from = [&](StateIndex seed) {
    if (seen[seed]) return;
    seen[seed] = true;
    for (found.push_back(seed); done < found.size(); ++done) {
      for (std::int64_t i = first_source_[found[done]]; i < first_source_[found[done] + 1]; ++i) {
        if (seen[sources_[i]]) continue;
        seen[sources_[i]] = true;
        found.push_back(sources_[i]);
      }
    }
  };
  spread_from(static_cast<StateIndex>(std::ranges::max_element(values) - values.begin()));
  for (StateIndex state = 0; state < model_.num_states(); ++state) spread_from(state);
  return found;
}

void OutwardSweeps::run(const kernels::Choices& terms, int sweeps, Inflation inflation,
                        std::span<double> values) {
  context_.note("outward sweeps");
  const std::vector<StateIndex> states = order(values);
  for (int sweep = 0; sweep < sweeps && !context_.monitor.out_of_time(); ++sweep) {
    for_each_state(model_, context_, [&](StateIndex i) {
      values[states[i]] = settled_value(model_, terms, inflation, values.data(), states[i]);
      return states[i];
    });
  }
}

}  // namespace bellmanite::detail

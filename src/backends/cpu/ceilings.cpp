#include "backends/cpu/ceilings.hpp"

#include <cmath>

#include "base/rounding.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::detail {

Ceilings::Ceilings(const Equation& equation, Context& context)
    : equation_(equation),
      context_(context),
      ceilings_(equation.model.num_pairs()),
      last_values_(equation.model.num_states(), 0.0) {
  // At values of 0, Q is the reward.
  context.team.split(ceilings_.size(), 4 * kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    const double sign = equation.sign;
    for (PairIndex pair = begin; pair < end; ++pair)
      ceilings_[pair] = sign * equation.rewards[pair];
  });
  const Transitions& transitions = equation.model.transitions;
  if (transitions.shared() && 8 * transitions.mean_length() >= Transitions::kBlock) {
    read_ = Buffer<bool>(ceilings_.size(), false);
  }
}

void Ceilings::move_to(std::span<const double> values) {
  const Change moved =
      context_.team.sum(std::ssize(values), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
        const Change part{
            context_.kernels.extremes(&last_values_[begin], &values[begin], end - begin), 0};
        std::copy_n(&values[begin], end - begin, &last_values_[begin]);
        return part;
      });
  const double size = std::max(
      {-moved.before_low, moved.before_high, -moved.after_low, moved.after_high, std::abs(rise_)});
  rise_ += equation_.discount * moved.change_high + 8 * equation_.rounding() * size + kUnderflow;
}

void Ceilings::expect(std::span<const double> values, const Buffer<PairIndex>& pairs,
                      std::int64_t count, Buffer<double>& out) {
  out.make_room(pairs.size());
  context_.kernels.expect_list(equation_.model.transitions.rows(), values.data(), pairs.data(),
                               count, out.data());
  if (read_.empty()) return;
  for (std::int64_t i = 0; i < count; ++i) read_[pairs[i]] = true;
}

void Ceilings::maximise(const kernels::Choices& shared_terms, std::span<const double> values,
                        std::span<const std::int32_t> choices, StateIndex begin, StateIndex end,
                        kernels::Best best, Scratch& scratch) {
  const kernels::Choices terms = shared_terms;
  const PairIndex* first = terms.first_pair;
  const double rise = rise_;
  const double margin = 4 * equation_.rounding();
  double* ceilings = ceilings_.data();
  scratch.pairs.make_room(first[end] - first[begin] + 1);
  scratch.ends.make_room(end - begin);
  PairIndex* pairs = scratch.pairs.data();

  std::int64_t count = 0;
  for (StateIndex state = begin; state < end; ++state) {
    pairs[count] = first[state] + choices[state];
    count += static_cast<std::int64_t>(first[state + 1] > first[state]);
  }
  expect(values, scratch.pairs, count, scratch.incumbents);

  count = 0;
  const double* expectation = scratch.incumbents.data();
  for (StateIndex state = begin; state < end; ++state) {
    const PairIndex last = first[state + 1];
    if (last > first[state]) {
      const PairIndex incumbent = first[state] + choices[state];
      const double q = q_value(terms, terms.reward[incumbent], *expectation++);
      const double bar = q - rise - margin * (std::abs(q) + std::abs(rise));
      ceilings[incumbent] = -kInfinity;
      for (PairIndex pair = first[state]; pair < last; ++pair) {
        pairs[count] = pair;
        count += static_cast<std::int64_t>(ceilings[pair] > bar);
      }
      ceilings[incumbent] = q - rise;
      best.value[state] = q;
    }
    scratch.ends[state - begin] = count;
  }
  expect(values, scratch.pairs, count, scratch.challengers);

  std::int64_t i = 0;
  for (StateIndex state = begin; state < end; ++state) {
    double top = best.value[state];
    PairIndex winner = first[state] + choices[state];
    for (const std::int64_t last = scratch.ends[state - begin]; i < last; ++i) {
      const double q = q_value(terms, terms.reward[pairs[i]], scratch.challengers[i]);
      ceilings[pairs[i]] = q - rise;
      const bool wins = (q > top) | ((q == top) & (pairs[i] < winner));
      winner += (pairs[i] - winner) & -static_cast<PairIndex>(wins);
      top = std::max(top, q);
    }
    best.value[state] = first[state + 1] > first[state] ? top + terms.shift : 0;
    best.choice[state - begin] = static_cast<std::int32_t>(winner - first[state]);
  }
}

void Ceilings::confirm_rows_read() {
  const Transitions& transitions = equation_.model.transitions;
  if (read_.empty()) return transitions.confirm(context_.team);
  std::vector<PairIndex> pairs;
  for (PairIndex pair = 0; pair < read_.size(); ++pair) {
    if (read_[pair]) pairs.push_back(pair);
  }
  transitions.confirm_rows(pairs, context_.team);
}

}  // namespace bellmanite::detail

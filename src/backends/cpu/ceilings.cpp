#include "backends/cpu/ceilings.hpp"

#include <array>
#include <cmath>

#include "base/rounding.hpp"
#include "kernels/q_value.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

Ceilings::Ceilings(const Equation& equation, Context& context)
    : equation_(equation),
      context_(context),
      ceilings_(equation.model.num_pairs()),
      rivals_(equation.model.num_states(), kInfinity),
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

void Ceilings::move_to(std::span<const double> values,
                       const std::function<const Transitions&()>& incumbents) {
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
  const double spread = moved.change_high - moved.change_low;
  reading_all_ = strategy::skipping_is_hopeless(
      static_cast<double>(pairs_streamed_) / static_cast<double>(ceilings_.size()), spread,
      last_spread_);
  if (reading_all_) return;
  pairs_streamed_ = 0;
  last_spread_ = spread;
  incumbents_ = incumbents().rows();
}

std::int64_t Ceilings::find_challengers(const kernels::Choices& shared_terms,
                                        std::span<const std::int32_t> choices, StateIndex begin,
                                        StateIndex end, double* q, Scratch& scratch) {
  const kernels::Choices terms = shared_terms;
  const PairIndex* first = terms.first_pair;
  const double rise = rise_;
  const double margin = 4 * equation_.rounding();
  double* ceilings = ceilings_.data();
  scratch.pairs.make_room(first[end] - first[begin] + 1);
  scratch.states.make_room(scratch.pairs.size());
  PairIndex* pairs = scratch.pairs.data();
  StateIndex* states = scratch.states.data();
  std::int64_t count = 0;
  for (StateIndex state = begin; state < end; ++state) {
    const PairIndex last = first[state + 1];
    if (last == first[state]) continue;
    const PairIndex incumbent = first[state] + choices[state];
    q[state] = q_value(terms, terms.reward[incumbent], q[state]);
    const double bar = q[state] - rise - margin * (std::abs(q[state]) + std::abs(rise));
    if (rivals_[state] <= bar) continue;
    // The incumbent's own entry is brought up to date only if it loses.
    ceilings[incumbent] = -kInfinity;
    double rival = -kInfinity;
    for (PairIndex pair = first[state]; pair < last; ++pair) {
      const double ceiling = ceilings[pair];
      pairs[count] = pair;
      states[count] = state;
      count += static_cast<std::int64_t>(ceiling > bar);
      // A challenger drops out of the maximum until it has its new ceiling.
      const std::array<double, 2> kept_or_not{ceiling, -kInfinity};
      rival = std::max(rival, kept_or_not[static_cast<std::size_t>(ceiling > bar)]);
    }
    rivals_[state] = rival;
  }
  return count;
}

void Ceilings::maximise_over_all(const kernels::Choices terms, std::span<const double> values,
                                 StateIndex begin, StateIndex end, kernels::Best best,
                                 Scratch& scratch) {
  const PairIndex first = terms.first_pair[begin];
  const std::int64_t count = terms.first_pair[end] - first;
  scratch.expectations.make_room(count);
  double* expectations = scratch.expectations.data();
  context_.kernels.expect_range(equation_.model.transitions.rows(), values.data(), first, count,
                                expectations);
  context_.kernels.best_of_list(terms, expectations, begin, end, best);
  const double rise = rise_;
  for (std::int64_t i = 0; i < count; ++i) {
    ceilings_[first + i] = q_value(terms, terms.reward[first + i], expectations[i]) - rise;
  }
  std::fill_n(&rivals_[begin], end - begin, kInfinity);
  if (!read_.empty()) std::fill_n(&read_[first], count, true);
}

void Ceilings::maximise(const kernels::Choices& shared_terms, std::span<const double> values,
                        std::span<const std::int32_t> choices, StateIndex begin, StateIndex end,
                        kernels::Best best, Scratch& scratch) {
  const kernels::Choices terms = shared_terms;
  const kernels::Kernels& kernels = context_.kernels;
  const PairIndex* first = terms.first_pair;
  if (reading_all_) return maximise_over_all(terms, values, begin, end, best, scratch);
  kernels.expect_range(incumbents_, values.data(), begin, end - begin, best.value + begin);
  const std::int64_t count = find_challengers(terms, choices, begin, end, best.value, scratch);
  scratch.expectations.make_room(scratch.pairs.size());
  if (strategy::too_many_challengers(count, first[end] - first[begin],
                                     equation_.model.transitions.mean_length())) {
    pairs_streamed_ += first[end] - first[begin];
    return maximise_over_all(terms, values, begin, end, best, scratch);
  }
  kernels.expect_list(equation_.model.transitions.rows(), values.data(), scratch.pairs.data(),
                      count, scratch.expectations.data());

  std::copy_n(&choices[begin], end - begin, best.choice);
  const double rise = rise_;
  for (std::int64_t i = 0; i < count; ++i) {
    const StateIndex state = scratch.states[i];
    std::int32_t& choice = best.choice[state - begin];
    PairIndex loser = scratch.pairs[i];
    double q = q_value(terms, terms.reward[loser], scratch.expectations[i]);
    if (q >= best.value[state] && (q > best.value[state] || loser < first[state] + choice)) {
      loser = first[state] + std::exchange(choice, static_cast<std::int32_t>(loser - first[state]));
      std::swap(q, best.value[state]);
    }
    ceilings_[loser] = q - rise;
    rivals_[state] = std::max(rivals_[state], q - rise);
  }
  for (StateIndex state = begin; state < end; ++state) {
    best.value[state] = first[state + 1] > first[state] ? best.value[state] + terms.shift : 0;
  }
  if (read_.empty()) return;
  for (std::int64_t i = 0; i < count; ++i) read_[scratch.pairs[i]] = true;
  for (StateIndex state = begin; state < end; ++state) {
    if (first[state + 1] > first[state]) read_[first[state] + choices[state]] = true;
  }
}

void Ceilings::forget_incumbents() {
  std::ranges::fill(rivals_, kInfinity);
  std::ranges::fill(ceilings_, kInfinity);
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

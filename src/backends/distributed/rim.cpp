#include "backends/distributed/rim.hpp"

#include "kernels/q_value.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

Rim::Rim(const Equation& equation, const Halo& halo, Context& context)
    : equation_(equation),
      model_(equation.model),
      halo_(halo),
      context_(context),
      stand_ins_(halo.ghosts.size()) {
  const Transitions& rows = model_.transitions;
  // Rows are sorted, so their ends tell.
  const auto reaches_ghost = [&](PairIndex pair) {
    const kernels::Row row = rows.row(pair);
    return row.base + row.next[0] < halo.begin || row.base + row.next[row.length - 1] >= halo.end;
  };
  for (StateIndex state = halo.begin; state < halo.end && overlaps_ && !halo.ghosts.empty();
       ++state) {
    PairIndex pair = model_.first_pair[state];
    while (pair < model_.first_pair[state + 1] && !reaches_ghost(pair)) ++pair;
    if (pair < model_.first_pair[state + 1]) states_.push_back(state);
    overlaps_ = strategy::worth_overlapping(std::ssize(states_), halo.own_states());
    context.monitor.count_work(model_.num_pairs(state));
  }
  if (!overlaps_) states_ = {};

  for (std::size_t ghost = 0; ghost < stand_ins_.size(); ++ghost) {
    stand_ins_[ghost] = halo.begin + static_cast<StateIndex>(ghost % halo.own_states());
  }
  // A neighbour is the best guess.
  for (const StateIndex state : states_) {
    chosen_.push_back(model_.first_pair[state]);
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      rows.for_each(pair, [&](StateIndex next, double /*probability*/) {
        if (!halo.owns(next)) stand_ins_[halo.ghost_index(next)] = state;
      });
    }
  }
  expectations_.resize(states_.size());
}

void Rim::set_stand_ins(double* vector) const {
  context_.team.split(std::ssize(stand_ins_), kLightGrain,
                      [&](std::int64_t begin, std::int64_t end) {
                        for (std::int64_t i = begin; i < end; ++i)
                          vector[halo_.ghost_at(i)] = vector[stand_ins_[i]];
                      });
}

SingleSweeps::Border Rim::border(Exchange& exchange) const {
  SingleSweeps::Border found;
  found.exchange = [&exchange](float* vector, const auto& work) { exchange.run(vector, work); };
  for (std::int64_t ghost = 0; ghost < std::ssize(stand_ins_); ++ghost) {
    found.repeats.emplace_back(halo_.ghost_at(ghost), stand_ins_[ghost]);
  }
  for (std::size_t i = 0; i <= states_.size(); ++i) {
    const StateIndex begin = i == 0 ? halo_.begin : states_[i - 1] + 1;
    const StateIndex end = i == states_.size() ? halo_.end : states_[i];
    if (end - begin <= found.inner_end - found.inner_begin) continue;
    found.inner_begin = begin;
    found.inner_end = end;
  }
  return found;
}

std::int64_t Rim::back_up(double shift, const double* values, double* out) {
  const PairIndex* first_pair = model_.first_pair.data();
  const kernels::Choices terms{first_pair, equation_.rewards.data(), equation_.sign,
                               equation_.discount, shift};
  const kernels::Rows rows = model_.transitions.rows();
  const std::int64_t grain =
      1 + model_.transitions.grain() * halo_.own_states() / (model_.num_pairs() + 1);
  return context_.team.sum(std::ssize(states_), grain, [&](std::int64_t begin, std::int64_t end) {
    Buffer<double> expectations;
    std::vector<std::int32_t> choices(end - begin);
    std::int64_t changes = 0;
    // In runs of adjacent states.
    for (std::int64_t run = begin, i = begin; run < end; run = i) {
      while (i < end && states_[i] - states_[run] == i - run) ++i;
      const StateIndex from = states_[run];
      const StateIndex to = states_[i - 1] + 1;
      const std::int64_t pairs = first_pair[to] - first_pair[from];
      expectations.make_room(pairs);
      context_.kernels.expect_range(rows, values, first_pair[from], pairs, expectations.data());
      context_.kernels.best_of_list(terms, expectations.data(), from, to, {out, choices.data()});
      for (std::int64_t k = run; k < i; ++k) {
        const PairIndex pair = first_pair[states_[k]] + choices[k - run];
        changes += static_cast<std::int64_t>(std::exchange(chosen_[k], pair) != pair);
      }
    }
    return changes;
  });
}

void Rim::expect(const double* in, double* out) {
  const Transitions& rows = model_.transitions;
  context_.team.split(std::ssize(states_), rows.grain(), [&](std::int64_t begin, std::int64_t end) {
    context_.kernels.expect_list(rows.rows(), in, &chosen_[begin], end - begin,
                                 &expectations_[begin]);
    for (std::int64_t i = begin; i < end; ++i) out[states_[i]] = expectations_[i];
  });
}

void Rim::back_up_policy(double shift, const double* values, double* out) {
  expect(values, out);
  const kernels::Choices terms{nullptr, nullptr, equation_.sign, equation_.discount, shift};
  for (std::size_t i = 0; i < states_.size(); ++i) {
    out[states_[i]] = q_value(terms, equation_.rewards[chosen_[i]], expectations_[i]) + shift;
  }
}

void Rim::read_choices(std::span<const std::int32_t> choices) {
  for (std::size_t i = 0; i < states_.size(); ++i) {
    chosen_[i] = model_.first_pair[states_[i]] + choices[states_[i]];
  }
}

void Rim::write_choices(std::span<std::int32_t> choices) const {
  for (std::size_t i = 0; i < states_.size(); ++i) {
    choices[states_[i]] = static_cast<std::int32_t>(chosen_[i] - model_.first_pair[states_[i]]);
  }
}

void Rim::confirm_rows() const {
  if (!model_.transitions.shared()) return;
  std::vector<PairIndex> pairs;
  for (const StateIndex state : states_) {
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      pairs.push_back(pair);
    }
  }
  model_.transitions.confirm_rows(pairs, context_.team);
}

}  // namespace bellmanite::detail

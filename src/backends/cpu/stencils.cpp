#include "backends/cpu/stencils.hpp"

#include <algorithm>
#include <array>

#include "strategy.hpp"

namespace bellmanite::detail {

Stencils::Stencils(const Model& model, Context& context)
    : model_(model), kernels_(context.kernels) {
  for (StateIndex begin = 0; begin < model.num_states();) {
    StateIndex end = begin + 1;
    while (end < model.num_states() && continues(begin, end)) ++end;
    if (end - begin >= strategy::kShortestStencil) runs_.push_back({begin, end});
    context.monitor.count_work(model.first_pair[end] - model.first_pair[begin]);
    begin = end;
  }
}

StateIndex Stencils::states_in_runs() const {
  StateIndex count = 0;
  for (const Run& run : runs_) count += run.end - run.begin;
  return count;
}

bool Stencils::continues(StateIndex run_begin, StateIndex state) const {
  const Transitions& rows = model_.transitions;
  const std::int64_t count = model_.num_pairs(run_begin);
  if (model_.num_pairs(state) != count) return false;
  for (std::int64_t choice = 0; choice < count; ++choice) {
    const PairIndex first = model_.first_pair[run_begin] + choice;
    const PairIndex own = model_.first_pair[state] + choice;
    const StateIndex step = rows.base[own] - rows.base[own - count];
    if (rows.shape[own] != rows.shape[first] || step < 0 || step > 1 ||
        step != rows.base[first + count] - rows.base[first]) {
      return false;
    }
  }
  return true;
}

void Stencils::expect_in_run(const double* values, const Run& run, StateIndex begin, StateIndex end,
                             double* out) const {
  constexpr StateIndex kAtATime = 256;
  const Transitions& rows = model_.transitions;
  const std::int64_t count = model_.num_pairs(begin);
  std::array<double, kAtATime> found;
  for (StateIndex state = begin; state < end; state += std::min(kAtATime, end - state)) {
    const StateIndex states = std::min(kAtATime, end - state);
    for (std::int64_t choice = 0; choice < count; ++choice) {
      const PairIndex first = model_.first_pair[run.begin] + choice;
      const StateIndex step = rows.base[first + count] - rows.base[first];
      kernels_.expect_shifts(rows.row(model_.first_pair[state] + choice), values,
                             step == 0 ? 1 : states, found.data());
      double* to = out + (state - begin) * count + choice;
      for (StateIndex i = 0; i < states; ++i) to[i * count] = found[i * step];
    }
  }
}

void Stencils::expect(std::span<const double> values, StateIndex begin, StateIndex end,
                      double* out) const {
  const PairIndex* first = model_.first_pair.data();
  StateIndex done = begin;
  const auto expect_one_by_one = [&](StateIndex until) {
    kernels_.expect_range(model_.transitions.rows(), values.data(), first[done],
                          first[until] - first[done], out + (first[done] - first[begin]));
  };
  for (auto run = std::ranges::upper_bound(runs_, begin, {}, &Run::end);
       run != runs_.end() && run->begin < end; ++run) {
    const StateIndex from = std::max(run->begin, begin);
    expect_one_by_one(from);
    done = std::min(run->end, end);
    expect_in_run(values.data(), *run, from, done, out + (first[from] - first[begin]));
  }
  expect_one_by_one(end);
}

}  // namespace bellmanite::detail

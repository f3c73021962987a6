#include "solvers/undiscounted/part.hpp"

#include "model/row_writer.hpp"

namespace bellmanite::detail {

void Classes::add(std::span<const StateIndex> states, bool may_stay) {
  if (starts.empty()) starts.push_back(0);
  members.insert(members.end(), states.begin(), states.end());
  starts.push_back(members.size());
  stays.push_back(may_stay);
}

Frontier::Frontier(const Equation& equation)
    : bounds(equation.model.num_states()),
      equation_(equation),
      fixed_error_(2.002 * equation.model.transitions.relative_error +
                   equation.facts.relative_error),
      class_of_(equation.model.num_states(), -1) {}

void Frontier::release(std::span<const StateIndex> states) {
  for (const StateIndex state : states) class_of_[state] = -1;
}

// A component's states are scattered, and each takes three loads that wait on one another.
void Frontier::fetch_ahead(const Classes& classes, StateIndex index) const {
  constexpr StateIndex kAhead = 6;
  if (classes.size() - index <= 3 * kAhead) return;
  const Model& model = equation_.model;
  const Transitions& rows = model.transitions;
  const auto first_pair = [&](int steps) {
    return &model.first_pair[classes[index + steps * kAhead][0]];
  };
  __builtin_prefetch(first_pair(3));
  const PairIndex soon = *first_pair(2);
  __builtin_prefetch(&equation_.rewards[soon]);
  if (rows.shaped()) {
    __builtin_prefetch(&rows.shape[soon]);
    __builtin_prefetch(&rows.base[soon]);
  } else {
    __builtin_prefetch(&rows.starts[soon]);
    rows.prefetch(*first_pair(1));
  }
}

Part Frontier::extract(const Classes& classes, std::span<const Interval> stay_values, bool pruned,
                       Context& context) {
  const Model& model = equation_.model;
  const StateIndex sink = classes.size();
  std::int64_t pairs = std::ssize(classes.stays);
  std::int64_t entries = pairs;
  for (StateIndex index = 0; index < sink; ++index) {
    for (const StateIndex state : classes[index]) {
      class_of_[state] = index;
      pairs += model.num_pairs(state);
      entries += model.transitions.entries_in(model.first_pair[state], model.first_pair[state + 1]);
    }
  }
  RowWriter writer(sink + 1, pairs, entries);
  Part part{{}, Buffer<double>(pairs), Buffer<double>(pairs), Buffer<PairIndex>(pairs)};
  const auto keep = [&](Interval worth, PairIndex origin, double total) {
    part.low[writer.pairs()] = worth.low;
    part.high[writer.pairs()] = worth.high;
    part.origin[writer.pairs()] = origin;
    writer.end_row(total);
  };
  for (StateIndex index = 0; index < sink; ++index) {
    fetch_ahead(classes, index);
    // First, so that it wins ties.
    if (!classes.stays.empty() && classes.stays[index]) {
      writer.add(sink, 1);
      keep(stay_values.empty() ? Interval{} : stay_values[classes[index][0]], Part::kStay, 1);
    }
    const auto where = [&](StateIndex next) {
      return class_of_[next] == index ? Place::kOwn
             : is_inside(next)        ? Place::kInside
                                      : Place::kOutside;
    };
    const auto move = [&](StateIndex next, double probability) {
      writer.add(is_inside(next) ? class_of_[next] : sink, probability);
    };
    for (const StateIndex state : classes[index]) {
      for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
        if (std::isinf(equation_.rewards[pair])) continue;
        const Departure departure = depart(pair, where, move);
        const bool within_free_loop =
            !classes.starts.empty() && departure.leaving == 0 && departure.worth.low == 0;
        if (within_free_loop ||
            (pruned && (departure.leaving == 0 || departure.worth.low == -kInfinity))) {
          writer.drop_row();
          continue;
        }
        if (departure.leaving == 0) writer.add(index, 1);
        keep(departure.worth, pair, departure.leaving == 0 ? 1 : departure.leaving);
      }
      context.monitor.count_work(8 * model.work(state));
    }
    writer.end_state();
  }
  writer.end_state();
  // A part is read too few times for shapes to pay.
  part.model = std::move(writer).finish(model.transitions.relative_error, false, context.team);
  return part;
}

}  // namespace bellmanite::detail

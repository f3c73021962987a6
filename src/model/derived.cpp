#include "model/derived.hpp"

#include <cmath>

#include "model/row_writer.hpp"

namespace bellmanite::detail {
namespace {

/// `write(state, pair, writer)` adds a row and returns its reward.
template <typename Write>
Model derive(const Model& model, StateIndex extra_states, RewardFacts facts, double error,
             Team& team, const Write& write) {
  RowWriter writer(model.num_states() + extra_states, model.num_pairs(),
                   model.transitions.num_entries + model.num_pairs());
  Buffer<double> rewards(model.num_pairs());
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
      rewards[pair] = write(state, pair, writer);
    }
    writer.end_state();
    team.count_work(8 * model.work(state));
  }
  for (StateIndex extra = 0; extra < extra_states; ++extra) writer.end_state();
  model.transitions.confirm(team);
  Model derived = std::move(writer).finish(model.transitions.relative_error + error, true, team);
  if (extra_states == 0) {
    derived.states = model.states;
  } else if (!model.states.is_range()) {
    derived.states = Labels::computed(derived.num_states(), [own = model.states](StateIndex state) {
      return state < own.size() ? own[state] : Label("(the end)");
    });
  }
  derived.actions = model.actions;
  derived.action = Buffer<ActionIndex>(std::span<const ActionIndex>(model.action));
  facts.low = facts.high = 0;
  measure(rewards, facts);
  derived.rewards.emplace_back().expected = std::move(rewards);
  derived.rewards[0].facts = facts;
  return derived;
}

}  // namespace

Model with_common_discount(const Model& model, const Payoff& payoff, std::span<const double> kept,
                           std::span<const double> lost, double error, Team& team) {
  const auto write = [&](StateIndex /*state*/, PairIndex pair, RowWriter& writer) {
    if (kept[pair] > 0) {
      model.transitions.for_each(
          pair, [&](StateIndex next, double p) { writer.add(next, kept[pair] * p); });
    }
    const double rest = kept[pair] > 0 ? lost[pair] : 1;
    if (rest > 0) writer.add(model.num_states(), rest);
    writer.end_row(kept[pair] + rest);
    return payoff.rewards[pair];
  };
  return derive(model, 1, payoff.facts, error + kRoundoff, team, write);
}

Model in_equal_steps(const Model& model, const Payoff& payoff, std::span<const double> durations,
                     double error, Team& team) {
  const double step = durations.empty() ? 1 : std::ranges::min(durations);
  const auto write = [&](StateIndex state, PairIndex pair, RowWriter& writer) {
    model.transitions.for_each(pair,
                               [&](StateIndex next, double p) { writer.add(next, step * p); });
    if (durations[pair] > step) writer.add(state, durations[pair] - step);
    writer.end_row(durations[pair]);
    return payoff.rewards[pair] / durations[pair];
  };
  RewardFacts facts = payoff.facts;
  facts.relative_error += error + kRoundoff;
  facts.absolute_error /= step;
  return derive(model, 0, facts, error + 2 * kRoundoff, team, write);
}

Model stopped_at(const Model& model, const Mask& stops, std::span<const double> rewards,
                 double unavailable, Team& team) {
  const auto write = [&](StateIndex state, PairIndex pair, RowWriter& writer) {
    double paid = 0;
    if (stops[state] != 0) {
      writer.add(state, 1);
    } else {
      model.transitions.for_each(pair, [&](StateIndex next, double p) {
        writer.add(next, p);
        paid += stops[next] == kTarget ? p : 0;
      });
    }
    writer.end_row(1);
    return std::isinf(rewards[pair]) ? unavailable : paid;
  };
  const Transitions& rows = model.transitions;
  return derive(
      model, 0,
      {.relative_error = rows.relative_error + static_cast<double>(rows.longest_row) * kRoundoff},
      0, team, write);
}

}  // namespace bellmanite::detail

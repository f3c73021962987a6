#include "control/hjb/grid_model.hpp"

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "control/hjb/long_steps.hpp"
#include "model/model.hpp"

namespace bellmanite::detail::hjb {
namespace {

/// The pairs of a run of states, with their rates. One task writes it.
struct RatePiece {
  struct Pair {
    ActionIndex action;
    std::int32_t length;
    /// For each unit of time; for kStopAction, at once.
    double payoff;
    double total_rate;
  };
  struct Entry {
    StateIndex next;
    double rate;
  };

  std::int64_t first_state = 0;
  std::vector<std::int32_t> pairs_of_state;
  std::vector<Pair> pairs;
  std::vector<Entry> entries;
  double largest_rate = 0;
  /// The first running state that has no action, if any.
  std::int64_t stuck = -1;
};

/// Adds the rates of one control, sorted by next state, unless it breaks a constraint.
void add_pair(const Stage& stage, StateIndex state, int regime, ActionIndex action, double payoff,
              const Jumps& jumps, RatePiece& piece) {
  if (jumps.blocked > 0 || std::isinf(payoff)) return;
  const auto points = static_cast<StateIndex>(stage.stencil.grid().size());
  std::vector<RatePiece::Entry>& entries = piece.entries;
  const std::size_t first = entries.size();
  double total = 0;
  bool is_blocked = false;
  const auto add = [&](StateIndex next, double rate) {
    if (next == state) return;
    is_blocked = is_blocked || stage.regions[next] == HjbRegion::kObstacle;
    total += rate;
    std::size_t at = entries.size();
    while (at > first && entries[at - 1].next > next) --at;
    if (at > first && entries[at - 1].next == next) {
      entries[at - 1].rate += rate;
      return;
    }
    entries.emplace_back();
    for (std::size_t k = entries.size() - 1; k > at; --k) entries[k] = entries[k - 1];
    entries[at] = {next, rate};
  };
  for (int k = 0; k < jumps.count; ++k) add(regime * points + jumps.points[k], jumps.rates[k]);
  for (int other = 0; other < std::ssize(stage.problem.switching); ++other) {
    const double rate = stage.problem.switching[regime][other];
    if (rate > 0) add(state + (other - regime) * points, rate);
  }
  if (is_blocked) return entries.resize(first);
  if (stage.step_rate > 0) payoff += stage.step_rate * stage.later[state];
  piece.pairs.push_back({action, static_cast<std::int32_t>(entries.size() - first), payoff, total});
  piece.largest_rate = std::max(piece.largest_rate, total);
}

/// Adds the long steps of a state's pairs from `first` on. A control that has no jumps has none.
void add_long_pairs(const Stage& stage, StateIndex state, std::size_t first,
                    std::span<const LongStep> steps, ActionIndex first_action, ActionIndex offset,
                    Jumps& jumps, RatePiece& piece) {
  const Grid& grid = stage.stencil.grid();
  for (const std::size_t last = piece.pairs.size(); first < last; ++first) {
    const ActionIndex action = piece.pairs[first].action;
    if (action == kStopAction) continue;
    const LongStep& step = steps[action - first_action];
    if (step.rate == 0) continue;
    const control::Corners cell = grid.corners(std::span(step.end).first(grid.dimensions()));
    jumps.count = 0;
    jumps.blocked = 0;
    for (int c = 0; c < cell.count; ++c) jumps.add(cell.points[c], step.rate * cell.weights[c]);
    add_pair(stage, state, 0, action + offset, step.payoff, jumps, piece);
  }
}

/// Each control at each of the `running` states of `at`, which starts with the state `begin`.
void pair_up(const Queries& at, std::int64_t begin, std::span<const std::int64_t> running,
             std::span<const double> own, const ControlList& listed, int components, bool has_own,
             Queries& pairs) {
  const std::size_t size = at.regimes.size();
  const int dimensions = static_cast<int>(at.states.size() / size);
  pairs.time = at.time;
  const std::size_t choices = listed.size() + static_cast<std::size_t>(has_own);
  pairs.resize(static_cast<std::int64_t>(running.size() * choices), dimensions, components);
  auto state = pairs.states.begin();
  for (int d = 0; d < dimensions; ++d) {
    for (const std::int64_t i : running)
      state = std::fill_n(state, choices, at.states[d * size + i]);
  }
  auto regime = pairs.regimes.begin();
  for (const std::int64_t i : running) regime = std::fill_n(regime, choices, at.regimes[i]);
  auto chosen = pairs.controls.begin();
  for (int j = 0; j < components; ++j) {
    for (const std::int64_t i : running) {
      if (has_own) *chosen++ = own[(begin + i) * components + j];
      for (const std::vector<double>& choice : listed) *chosen++ = choice[j];
    }
  }
}

/// The pairs of all states, in their order.
std::vector<RatePiece> find_rates(const Stage& stage, std::span<const double> own,
                                  const ControlList& listed, bool has_own, bool has_long_steps,
                                  Team& team) {
  const Grid& grid = stage.stencil.grid();
  const int components = count_controls(stage.problem);
  const std::int64_t choices = std::ssize(listed) + static_cast<std::int64_t>(has_own);
  const std::int64_t grain = std::max<std::int64_t>(1, kBatchGrain / choices);
  const std::int64_t states_at_once = grain * (kBatchSize / kBatchGrain);
  const ActionIndex first_action = has_own ? kOwnAction : kFirstListedAction;
  const int kinds = has_long_steps ? 2 : 1;
  const int usual_length = grid.dimensions() * (stage.problem.diffusion ? 2 : 1) +
                           (has_long_steps ? 1 << grid.dimensions() : 0);
  require_memory(static_cast<double>(stage.size()) * choices * (60 * kinds + 28 * usual_length),
                 "the model of this grid and these controls");

  std::vector<RatePiece> pieces((stage.size() + grain - 1) / grain);
  Dynamics dynamics(stage.problem);
  Queries pairs;
  std::vector<std::int64_t> running;
  for (std::int64_t begin = 0; begin < stage.size(); begin += states_at_once) {
    const std::int64_t count = std::min(states_at_once, stage.size() - begin);
    const Queries at = queries_at(grid, begin, begin + count, stage.time);
    running.clear();
    for (std::int64_t i = 0; i < count; ++i) {
      if (stage.regions[begin + i] == HjbRegion::kRunning) running.push_back(i);
    }
    pair_up(at, begin, running, own, listed, components, has_own, pairs);
    dynamics.ask(pairs.batch());
    std::vector<LongStep> long_steps;
    if (has_long_steps) long_steps = find_long_steps(stage, pairs, dynamics, team);

    team.split(count, grain, [&](std::int64_t from, std::int64_t to) {
      RatePiece piece;
      piece.first_state = begin + from;
      piece.pairs_of_state.reserve(to - from);
      piece.pairs.reserve((to - from) * choices * kinds);
      piece.entries.reserve((to - from) * choices * usual_length);
      std::int64_t pair = (std::ranges::lower_bound(running, from) - running.begin()) * choices;
      Jumps jumps;
      for (std::int64_t i = from; i < to; ++i) {
        const auto state = static_cast<StateIndex>(begin + i);
        const auto point = static_cast<std::int32_t>(state - at.regimes[i] * grid.size());
        const std::size_t before = piece.pairs.size();
        if (std::isfinite(stage.payoffs[state]))
          piece.pairs.push_back({kStopAction, 0, stage.payoffs[state], 0});
        const bool runs = stage.regions[state] == HjbRegion::kRunning;
        for (ActionIndex k = 0; runs && k < choices; ++k, ++pair) {
          stage.stencil.jumps_from(point, dynamics.motion(pair), jumps);
          add_pair(stage, state, at.regimes[i], first_action + k, dynamics.running[pair], jumps,
                   piece);
        }
        if (runs && has_long_steps) {
          add_long_pairs(stage, state, before, std::span(long_steps).subspan(pair - choices),
                         first_action, long_step_offset(listed), jumps, piece);
        }
        piece.pairs_of_state.push_back(static_cast<std::int32_t>(piece.pairs.size() - before));
        if (runs && piece.pairs.size() == before && piece.stuck < 0) piece.stuck = state;
      }
      pieces[(begin + from) / grain] = std::move(piece);
    });
    team.count_work(64 * kBatchSize);
  }
  return pieces;
}

void check_rates(const Stage& stage, const RatePiece& piece) {
  const auto place = [&](std::int64_t state) {
    const Queries at = queries_at(stage.stencil.grid(), state, state + 1, stage.time);
    return describe(stage.problem, at.batch(), 0);
  };
  if (piece.stuck >= 0) {
    refuse(
        "{}: every control is unavailable, or crosses a constrained boundary or enters an "
        "obstacle; where that cannot be avoided, use an absorbing boundary or a target, with an "
        "exit_value",
        place(piece.stuck));
  }
  if (std::isinf(piece.largest_rate)) {
    refuse("at or after {}: the drift or diffusion is too large", place(piece.first_state));
  }
}

}  // namespace

GridModel build_model(const Stage& stage, std::span<const double> own, const ControlList& listed,
                      bool has_long_steps, Team& team) {
  // Below this, rounding would cost a discounted solve its accuracy, and a total does better.
  constexpr double kLeastLeak = 1e-8;
  std::vector<RatePiece> pieces =
      find_rates(stage, own, listed, !own.empty(), has_long_steps, team);
  std::vector<PairIndex> first_pairs{0};
  std::vector<std::int64_t> first_entries{0};
  const double decay = stage.decay();
  double largest_rate = 0;
  for (const RatePiece& piece : pieces) {
    check_rates(stage, piece);
    largest_rate = std::max(largest_rate, piece.largest_rate);
    std::int64_t entries = std::ssize(piece.entries);
    for (const RatePiece::Pair& pair : piece.pairs)
      entries += decay > 0 || pair.length == 0 ? 1 : 0;
    first_pairs.push_back(first_pairs.back() + std::ssize(piece.pairs));
    first_entries.push_back(first_entries.back() + entries);
  }
  const double least_leak = decay > 0 ? 0.99 * decay / (decay + largest_rate) : 0;
  const double discount = least_leak < kLeastLeak ? 1 : 1 - least_leak;

  const auto sink = static_cast<StateIndex>(stage.size());
  const PairIndex num_pairs = first_pairs.back();
  auto model = std::make_shared<Model>();
  model->first_pair = Buffer<PairIndex>(sink + std::int64_t{2});
  model->action = Buffer<ActionIndex>(num_pairs);
  Buffer<double> rewards(num_pairs);
  Buffer<std::int64_t> starts(num_pairs + 1);
  Buffer<StateIndex> next(first_entries.back());
  Buffer<double> chances(first_entries.back());
  team.run(std::ssize(pieces), [&](std::int64_t index, int /*thread*/) {
    const RatePiece piece = std::move(pieces[index]);
    PairIndex pair = first_pairs[index];
    std::int64_t entry = first_entries[index];
    auto rates = piece.entries.begin();
    auto state = static_cast<StateIndex>(piece.first_state);
    for (const std::int32_t count : piece.pairs_of_state) {
      model->first_pair[state] = pair;
      for (const PairIndex end = pair + count; pair < end; ++pair) {
        const RatePiece::Pair& given = piece.pairs[pair - first_pairs[index]];
        const double total = decay + given.total_rate;
        model->action[pair] = given.action;
        starts[pair] = entry;
        if (given.action == kStopAction || total == 0) {
          // At rest for ever, only the sign of the payoff counts.
          rewards[pair] = given.payoff;
          next[entry] = given.action == kStopAction ? sink : state;
          chances[entry++] = 1;
          continue;
        }
        rewards[pair] = given.payoff / total;
        const double scale = 1 / (total * discount);
        const auto add = [&](StateIndex to, double rate) {
          next[entry] = to;
          chances[entry++] = std::max(rate * scale, std::numeric_limits<double>::min());
        };
        for (const auto last = rates + given.length; rates != last; ++rates)
          add(rates->next, rates->rate);
        if (decay > 0) add(sink, decay - (1 - discount) * total);
      }
      ++state;
    }
  });
  model->first_pair[sink] = model->first_pair[sink + 1] = num_pairs;
  starts[num_pairs] = first_entries.back();

  model->states = Labels::range(sink + 1);
  model->actions = Labels::range(1 + long_step_offset(listed) * (has_long_steps ? 2 : 1));
  model->terminal_states = 1 + std::ranges::count(stage.regions, HjbRegion::kObstacle);
  model->transitions =
      own_rows(std::move(starts), std::move(next), std::move(chances), sink + 1, false, team);
  const double rounding = static_cast<double>(model->transitions.longest_row + 4) * kRoundoff;
  model->transitions.relative_error += rounding;
  Reward& reward = model->rewards.emplace_back();
  reward.facts.relative_error = rounding;
  measure(rewards, reward.facts);
  reward.expected = std::move(rewards);
  return {Mdp(std::move(model)), discount};
}

Mdp build_chain(const Stage& stage, std::span<const double> policy, Team& team) {
  std::vector<StateIndex> states;
  std::vector<std::int64_t> starts{0};
  std::vector<StateIndex> next;
  std::vector<double> rates;
  for (const RatePiece& piece : find_rates(stage, policy, {}, true, false, team)) {
    auto pair = piece.pairs.begin();
    auto state = static_cast<StateIndex>(piece.first_state);
    for (const std::int32_t count : piece.pairs_of_state) {
      for (const auto end = pair + count; pair != end; ++pair) {
        if (pair->length == 0) continue;
        states.push_back(state);
        starts.push_back(starts.back() + pair->length);
      }
      ++state;
    }
    for (const RatePiece::Entry& entry : piece.entries) {
      next.push_back(entry.next);
      rates.push_back(entry.rate);
    }
  }
  const std::vector<ActionIndex> actions(states.size());
  return Mdp::from_pairs({.num_states = stage.size(),
                          .states = std::span<const StateIndex>(states),
                          .actions = std::span(actions),
                          .row_starts = std::span<const std::int64_t>(starts),
                          .next_states = std::span<const StateIndex>(next),
                          .probabilities = rates},
                         {.rates = true, .threads = team.size()});
}

}  // namespace bellmanite::detail::hjb

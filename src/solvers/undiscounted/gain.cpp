#include "solvers/undiscounted/gain.hpp"

#include "model/row_writer.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/checks.hpp"
#include "solvers/methods.hpp"
#include "solvers/undiscounted/total.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// An end component as a model of its own, with signed rewards.
struct Closed {
  Closed(const Equation& equation, std::span<const StateIndex> states, const Mask& pairs,
         Context& context) {
    const Model& from = equation.model;
    std::vector<std::pair<StateIndex, StateIndex>> positions;
    std::int64_t entries = 0;
    for (const StateIndex state : states) {
      positions.emplace_back(state, positions.size());
      for (PairIndex pair = from.first_pair[state]; pair < from.first_pair[state + 1]; ++pair) {
        if (pairs[pair] == 0) continue;
        origin.push_back(static_cast<std::int32_t>(pair - from.first_pair[state]));
        rewards.push_back(equation.sign * equation.rewards[pair]);
        entries += from.transitions.row(pair).length;
      }
    }
    std::ranges::sort(positions);
    RowWriter writer(static_cast<StateIndex>(states.size()), std::ssize(rewards), entries);
    for (const StateIndex state : states) {
      for (PairIndex pair = from.first_pair[state]; pair < from.first_pair[state + 1]; ++pair) {
        if (pairs[pair] == 0) continue;
        from.transitions.for_each(pair, [&](StateIndex next, double probability) {
          const auto found =
              std::lower_bound(positions.begin(), positions.end() - 1, std::pair(next, 0));
          writer.add(found->second, probability);
        });
        writer.end_row(1);
      }
      writer.end_state();
      context.monitor.count_work(8 * from.work(state));
    }
    model = std::move(writer).finish(from.transitions.relative_error, true, context.team);
  }

  Model model;
  std::vector<double> rewards;
  std::vector<std::int32_t> origin;
};

/// If no reward is positive and some policy keeps to rewards of 0, the gain is exactly 0.
std::optional<Gain> free_of_charge(const Equation& equation, Context& context) {
  if (std::ranges::max(equation.rewards) != 0 || equation.facts.absolute_error > 0)
    return std::nullopt;
  const Model& model = equation.model;
  const Graph graph(model, context.monitor);
  const EndComponents loops = graph.end_components(
      graph.pairs_where([&](PairIndex pair) { return equation.rewards[pair] == 0; }));
  if (loops.size() == 0) return std::nullopt;
  Mask in_loop(model.num_states());
  for (const StateIndex state : loops.states) in_loop[state] = 1;
  // The relative values are what it costs to get to such a loop.
  Totals way = solve_total({.equation = equation,
                            .endless = Endless::kWorst,
                            .stops = in_loop,
                            .range = {-kInfinity, 0},
                            .cycles_lose = true},
                           {}, context);
  if (way.ending != Ending::kRounding)
    graph.possibly(Mask(model.num_pairs(), 1), in_loop, way.choices);
  for (const StateIndex state : loops.states) {
    while (loops.pairs[model.first_pair[state] + way.choices[state]] == 0) ++way.choices[state];
  }
  return Gain{{0, 0}, std::move(way.choices), earned(way.bounds)};
}

Gain solve_closed(const Equation& equation, const SolveOptions& options, const Tolerance& tolerance,
                  Context& context) {
  const Model& model = equation.model;
  if (std::optional<Gain> free = free_of_charge(equation, context)) return std::move(*free);
  const auto entries = static_cast<double>(model.transitions.num_entries);
  const bool direct = options.method == Method::kDirect;
  const bool small =
      options.method == Method::kAuto && model.num_states() <= strategy::kCoarsestStates;
  const double budget = direct ? kInfinity : strategy::elimination_budget(entries);
  std::optional<Gain> eliminated;
  if (direct || small) {
    eliminated = gain_by_elimination(equation, std::vector<std::int32_t>(model.num_states()),
                                     tolerance, budget, context);
    if (eliminated && is_within(tolerance, eliminated->bounds)) return std::move(*eliminated);
  }
  Gain gain = gain_by_iteration(equation, options, tolerance, context);
  if (is_within(tolerance, gain.bounds)) return gain;
  if (!eliminated)
    eliminated = gain_by_elimination(equation, gain.choices, tolerance, budget, context);
  if (!eliminated) return gain;
  const double high = std::min(gain.bounds.high, eliminated->bounds.high);
  if (eliminated->bounds.low >= gain.bounds.low) gain = std::move(*eliminated);
  gain.bounds.high = high;
  return gain;
}

}  // namespace

Gain gain_by_iteration(const Equation& equation, const SolveOptions& options,
                       const Tolerance& tolerance, Context& context) {
  const std::unique_ptr<Operator> op = make_operator(equation, context);
  std::ranges::fill(op->values(), 0);
  return gain_by_iteration(*op, steps_of(options.method), options, tolerance, context);
}

Gain gain_by_iteration(Operator& op, const Steps& steps, const SolveOptions& options,
                       const Tolerance& tolerance, Context& context) {
  context.note("iteration");
  const std::int64_t patience = steps.evaluates ? 60 : 100'000;
  Progress& progress = context.monitor.progress;
  Gain gain{{-kInfinity, kInfinity}, {}, {}};
  double narrowest = kInfinity;
  const SavedValues saved("gain", op, context);
  for (std::int64_t iteration = 1, setbacks = 0;; ++iteration) {
    double noise = 0;
    const auto is_last = [&](const Change& change) {
      check_finite(change, op);
      noise = op.facts().rewards.absolute_error + kUnderflow +
              op.facts().rounding * (std::max(-change.before_low, change.before_high) +
                                     std::max(-change.after_low, change.after_high));
      gain.bounds = {change.change_low - noise, change.change_high + noise};
      const double width = gain.bounds.high - gain.bounds.low;
      progress.error_bound = width / 2;
      progress.target = tolerance.at(gain.bounds.magnitude());
      setbacks = width < 0.9 * narrowest ? 0 : setbacks + (change.policy_changes > 0 ? 1 : 15);
      narrowest = setbacks == 0 ? width : narrowest;
      return is_within(tolerance, gain.bounds) || width <= 3 * noise || setbacks > patience ||
             context.monitor.at_limit();
    };
    Change change = op.draft_backup();
    ++progress.iterations;
    if (is_last(change)) {
      const std::optional<Change> confirmed = op.confirm_draft();
      change = confirmed.value_or(change);
      if (!confirmed || is_last(change)) break;
    }
    if (steps.evaluates) {
      steps.take(op, {.facts = op.facts(),
                      .options = options,
                      .monitor = context.monitor,
                      .change = change,
                      .iterations = iteration,
                      .goal = std::max(tolerance.within(gain.bounds.low, gain.bounds.high),
                                       1e-6 * progress.target),
                      .floor = noise / 8});
    } else {
      // Relative value iteration, in half steps, without which a periodic chain would never settle.
      op.accept_half();
    }
    op.anchor();
    saved.save_if_due();
  }
  op.confirm_model();
  saved.save();
  gain.choices.assign(op.choices().begin(), op.choices().end());
  gain.relative_values.assign(op.values().begin(), op.values().end());
  return gain;
}

Gain gain_within(const Equation& equation, std::span<const StateIndex> states, const Mask& pairs,
                 const SolveOptions& options, const Tolerance& tolerance, Context& context) {
  // No gain is outside the range of the rewards, which settles it if they are all the same.
  const Model& model = equation.model;
  Interval range{kInfinity, -kInfinity};
  Gain gain{{}, std::vector<std::int32_t>(states.size()), std::vector<double>(states.size())};
  for (std::size_t i = 0; i < states.size(); ++i) {
    double best = -kInfinity;
    for (std::int32_t choice = 0; choice < model.num_pairs(states[i]); ++choice) {
      const PairIndex pair = model.first_pair[states[i]] + choice;
      if (pairs[pair] == 0 || equation.sign * equation.rewards[pair] <= best) continue;
      best = equation.sign * equation.rewards[pair];
      gain.choices[i] = choice;
    }
    range = {std::min(range.low, best), std::max(range.high, best)};
  }
  const double error = 2 * equation.facts.relative_error;
  gain.bounds = {Inflation{-error, -equation.facts.absolute_error}.output(range.low),
                 Inflation{error, equation.facts.absolute_error}.output(range.high)};
  if (range.exact() || context.monitor.at_limit()) return gain;

  const Closed closed(equation, states, pairs, context);
  Gain solved = solve_closed({closed.model, closed.rewards, equation.facts, 1, 1}, options,
                             tolerance, context);
  solved.bounds.high = std::min(solved.bounds.high, gain.bounds.high);
  for (StateIndex i = 0; i < closed.model.num_states(); ++i) {
    solved.choices[i] = closed.origin[closed.model.first_pair[i] + solved.choices[i]];
  }
  return solved;
}

}  // namespace bellmanite::detail

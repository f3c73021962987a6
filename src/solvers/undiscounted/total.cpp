#include "solvers/undiscounted/total.hpp"

#include "base/refuse.hpp"
#include "model/strong_components.hpp"
#include "solvers/checkpoint/checkpoint.hpp"
#include "solvers/undiscounted/transient.hpp"
#include "solvers/undiscounted/triage.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// A part with its graph, which refers to it.
struct Charted {
  Charted(Part extracted, Monitor& monitor)
      : part(std::move(extracted)), graph(part.model, monitor) {}

  Part part;
  Graph graph;
};

/// A policy that ends. Where nothing can be lost, it quits for nothing only where it must: news of
/// a far prize would underflow on its way to those who quit, and get only so far in each iteration.
void head_for_the_sink(const Part& part, const Graph& graph, std::span<std::int32_t> choices) {
  const Model& model = part.model;
  Mask reached(model.num_states());
  reached.back() = 1;
  const auto quits = [&](PairIndex pair) {
    return part.high[pair] == 0 && model.transitions.row(pair).length == 1 && part.may_exit(pair);
  };
  const Mask hopeful = graph.pairs_where([&](PairIndex pair) { return !quits(pair); });
  const std::span<const double> least(part.low.data(), model.num_pairs());
  if (std::ranges::count(hopeful, 0) > 0 && std::ranges::min(least) >= 0) {
    reached = graph.possibly(hopeful, std::move(reached), choices);
  }
  graph.possibly(Mask(model.num_pairs(), 1), std::move(reached), choices);
}

/// Whether there is a choice, and every step that cannot end the run costs.
bool has_costly_choices(const Part& part) {
  bool costly = part.model.num_pairs() > part.sink();
  for (PairIndex pair = 0; costly && pair < part.model.num_pairs(); ++pair) {
    costly = part.high[pair] < 0 || part.may_exit(pair);
  }
  return costly;
}

class TotalSolver {
 public:
  TotalSolver(const TotalProblem& problem, const SolveOptions& options, bool tight,
              Context& context)
      : problem_(problem),
        equation_(problem.equation),
        model_(equation_.model),
        options_(options),
        tight_(tight),
        context_(context),
        frontier_(equation_),
        choices_(model_.num_states()),
        stays_(model_.num_states()) {}

  Totals run() {
    resume();
    std::int64_t seen = 0;
    std::int64_t looks = 0;
    for_each_strong_component(
        model_, context_.monitor,
        [&](StateIndex state, PairIndex pair) {
          // Once nothing more is to be solved, the rest of the graph does not matter.
          constexpr std::int64_t kLooksBetweenClocks = 1 << 16;
          if (++looks % kLooksBetweenClocks == 0 && seen >= components_solved_) {
            solved_ = solved_ && !context_.monitor.out_of_time();
          }
          return solved_ && !is_stop(state) && is_available(pair);
        },
        [&](std::span<const StateIndex> states) {
          if (++seen <= components_solved_) return;
          settle(states);
          if (!solved_) return;
          components_solved_ = seen;
          // Single states take less time than a look at the clock.
          if (checkpoint_ != nullptr && states.size() > 1 && checkpoint_->due()) save();
        });
    if (checkpoint_ != nullptr) save();
    const Ending ending = solved_ ? Ending::kRounding : Ending::kStalled;
    return {std::move(frontier_.bounds), std::move(choices_), std::move(stays_),
            context_.monitor.at_limit() ? Ending::kUserLimit : ending};
  }

  [[nodiscard]] bool could_be_tighter() const { return iterated_; }

 private:
  [[nodiscard]] Checkpoint::Key section() const {
    return tight_ ? Checkpoint::kTightComponents : Checkpoint::kComponents;
  }

  /// Components always come in the same order, so their number says which are solved.
  void resume() {
    if (checkpoint_ == nullptr) return;
    std::ranges::fill(frontier_.bounds, Interval{});
    checkpoint_->restore(section(), components_solved_, iterated_, frontier_.bounds, choices_,
                         stays_);
  }

  void save() {
    checkpoint_->keep(section(), components_solved_, iterated_, frontier_.bounds, choices_, stays_);
  }

  void settle(std::span<const StateIndex> states) {
    for (const StateIndex state : states) {
      choices_[state] = first_available(state);
      stays_[state] = 0;
    }
    if (states.size() == 1 && (solved_ || is_stop(states[0]))) return solve_alone(states[0]);
    solved_ = solved_ && !context_.monitor.at_limit() && solve_component(states);
    frontier_.release(states);
    if (solved_) return;
    for (const StateIndex state : states) frontier_.bounds[state] = unknown();
  }

  [[nodiscard]] bool is_stop(StateIndex state) const {
    return !problem_.stops.empty() && problem_.stops[state] != 0;
  }
  [[nodiscard]] bool is_available(PairIndex pair) const {
    return !std::isinf(equation_.rewards[pair]);
  }

  [[nodiscard]] std::int32_t first_available(StateIndex state) const {
    std::int32_t choice = 0;
    while (choice + 1 < model_.num_pairs(state) && !is_available(model_.first_pair[state] + choice))
      ++choice;
    return choice;
  }

  [[nodiscard]] Interval unknown() const {
    return problem_.endless == Endless::kItsSum ? problem_.range : Interval{-kInfinity, kInfinity};
  }

  /// Of staying in a state for ever with this reward at each step.
  [[nodiscard]] Interval for_ever(StateIndex state, double reward) const {
    if (problem_.endless == Endless::kItsSum && reward == 0) {
      return problem_.stay_values.empty() ? Interval{} : problem_.stay_values[state];
    }
    const bool wins =
        problem_.endless == Endless::kItsSum ? reward > 0 : problem_.endless == Endless::kBest;
    return wins ? Interval{kInfinity, kInfinity} : Interval{-kInfinity, -kInfinity};
  }

  void set_bounds(StateIndex state, Interval value) {
    if (!value.exact()) {
      value = {std::max(value.low, problem_.range.low), std::min(value.high, problem_.range.high)};
      if (!(value.magnitude() < 1e305))
        refuse("{}: the total overflows; scale the rewards down", model_.place(state));
    }
    frontier_.bounds[state] = value;
  }

  /// Most components are one state, and take one backup.
  void solve_alone(StateIndex state) {
    if (is_stop(state)) {
      const double value = problem_.stop_values.empty() ? 0 : problem_.stop_values[state];
      return set_bounds(state, {value, value});
    }
    if (model_.num_pairs(state) == 0) return set_bounds(state, for_ever(state, 0));
    Interval best{-kInfinity, -kInfinity};
    bool gambles = false;
    bool gains_by_staying = false;
    for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
      if (!is_available(pair)) continue;
      auto [worth, leaving] = frontier_.depart(state, pair);
      if (leaving == 0) {
        gains_by_staying = gains_by_staying || worth.low > 0;
        worth = for_ever(state, worth.low);
      } else if (worth.low == -kInfinity && worth.high == kInfinity) {
        gambles = true;
        continue;
      }
      best.high = std::max(best.high, worth.high);
      if (worth.low <= best.low) continue;
      best.low = worth.low;
      choices_[state] = static_cast<std::int32_t>(pair - model_.first_pair[state]);
      stays_[state] = static_cast<char>(leaving == 0);
    }
    if (gambles && best.low < kInfinity) refuse_gamble(model_, {&state, 1});
    if (gains_by_staying && problem_.endless == Endless::kWorst && best.low > -kInfinity &&
        !problem_.cycles_lose) {
      refuse_gaining_cycle(model_, {&state, 1});
    }
    set_bounds(state, best);
  }

  bool solve_component(std::span<const StateIndex> states) {
    Classes classes{{states.begin(), states.end()}};
    const Charted whole(frontier_.extract(classes, {}, false, context_), context_.monitor);
    if (context_.monitor.out_of_time()) return false;
    const EndComponents loops =
        whole.graph.end_components(whole.graph.pairs_where([&](PairIndex pair) {
          return problem_.endless != Endless::kBest && whole.part.is_free(pair);
        }));
    if (loops.size() == 0) return solve_classes(classes, whole);

    // Within a free loop any state can be reached for nothing, so each loop becomes one state.
    context_.note("end components");
    classes = merge(states, loops);
    for (const StateIndex position : loops.states) choices_[states[position]] = kUnrouted;
    const bool solved = solve_classes(
        classes, Charted(frontier_.extract(classes, problem_.stay_values, false, context_),
                         context_.monitor));
    route_within(states, whole, loops);
    return solved;
  }

  /// In the order of the states, each loop standing where its first state does.
  [[nodiscard]] Classes merge(std::span<const StateIndex> states,
                              const EndComponents& loops) const {
    constexpr std::int64_t kAlone = -1;
    std::vector<std::int64_t> loop_of(states.size(), kAlone);
    for (std::size_t loop = 0; loop < loops.size(); ++loop) {
      for (const StateIndex position : loops[loop])
        loop_of[position] = static_cast<std::int64_t>(loop);
    }
    Classes classes;
    std::vector<StateIndex> members;
    for (StateIndex position = 0; position < std::ssize(states); ++position) {
      if (loop_of[position] == kAlone) {
        classes.add(states.subspan(position, 1), false);
      } else if (loops[loop_of[position]][0] == position) {
        members.clear();
        for (const StateIndex member : loops[loop_of[position]]) members.push_back(states[member]);
        classes.add(members, problem_.endless == Endless::kItsSum);
      }
    }
    return classes;
  }

  /// Leads the states of each free loop to the one that leaves it, or else keeps them in it.
  void route_within(std::span<const StateIndex> states, const Charted& whole,
                    const EndComponents& loops) {
    const Model& part = whole.part.model;
    Mask leaves(part.num_states());
    std::vector<std::int32_t> routes(part.num_states());
    for (const StateIndex position : loops.states) {
      leaves[position] = static_cast<char>(choices_[states[position]] != kUnrouted);
      while (loops.pairs[part.first_pair[position] + routes[position]] == 0) ++routes[position];
    }
    const Mask routed = whole.graph.possibly(loops.pairs, leaves, routes);
    for (const StateIndex position : loops.states) {
      if (leaves[position] != 0) continue;
      const StateIndex state = states[position];
      const PairIndex pair = whole.part.origin[part.first_pair[position] + routes[position]];
      choices_[state] = static_cast<std::int32_t>(pair - model_.first_pair[state]);
      stays_[state] = static_cast<char>(routed[position] == 0);
    }
  }

  /// Exact values, such as probabilities of 0 and 1, are those of the best way out when nothing is
  /// to be gained on the way.
  [[nodiscard]] std::optional<Ceiling> find_ceiling(const Part& part) const {
    std::vector<std::pair<PairIndex, double>> sure_exits;
    double top = -kInfinity;
    Mask pairs(part.model.num_pairs());
    for (PairIndex pair = 0; pair < part.model.num_pairs(); ++pair) {
      if (!part.may_exit(pair)) {
        if (part.high[pair] > 0) return std::nullopt;
        pairs[pair] = static_cast<char>(part.low[pair] == 0);
        continue;
      }
      Interval exit{part.low[pair], part.high[pair]};
      if (const PairIndex origin = part.origin[pair]; origin != Part::kStay) {
        const double reward = equation_.sign * equation_.rewards[origin];
        if (reward > 0 || equation_.facts.absolute_error > 0) return std::nullopt;
        exit = {reward < 0 ? -kInfinity : kInfinity, -kInfinity};
        model_.transitions.for_each(origin, [&](StateIndex next, double) {
          if (frontier_.is_inside(next)) return;
          exit = {std::min(exit.low, frontier_.bounds[next].low),
                  std::max(exit.high, frontier_.bounds[next].high)};
        });
      }
      top = std::max(top, exit.high);
      if (exit.low == top) sure_exits.emplace_back(pair, top);
    }
    if (std::isinf(top) || sure_exits.empty() || sure_exits.back().second < top)
      return std::nullopt;
    for (const auto& [pair, value] : sure_exits) pairs[pair] = static_cast<char>(value == top);
    return Ceiling{top, std::move(pairs)};
  }

  void adopt(std::span<const StateIndex> members, Interval value, PairIndex origin) {
    for (const StateIndex state : members) {
      set_bounds(state, value);
      if (origin >= model_.first_pair[state] && origin < model_.first_pair[state + 1]) {
        choices_[state] = static_cast<std::int32_t>(origin - model_.first_pair[state]);
      }
    }
  }

  bool solve_classes(const Classes& classes, const Charted& charted) {
    const Part& part = charted.part;
    if (context_.monitor.out_of_time()) return false;
    const Triage settled = triage(
        problem_, part, charted.graph, find_ceiling(part),
        [&](StateIndex index) { return classes[index][0]; }, context_);
    if (!settled.finished) return false;
    StateIndex open = 0;
    bool has_useless_pair = false;
    for (StateIndex index = 0; index < classes.size(); ++index) {
      const double value = settled.values[index];
      const PairIndex first = part.model.first_pair[index];
      if (!std::isnan(value)) {
        const bool has_pair = part.model.num_pairs(index) > 0;
        frontier_.release(classes[index]);
        adopt(classes[index], {value, value},
              has_pair ? part.origin[first + settled.choices[index]] : Part::kStay);
        has_useless_pair |= std::isinf(value);
        continue;
      }
      ++open;
      for (PairIndex pair = first; pair < part.model.first_pair[index + 1]; ++pair) {
        const kernels::Row row = part.model.transitions.row(pair);
        has_useless_pair |= std::isinf(part.low[pair]) || row.base + row.next[0] == index;
      }
    }
    if (open == 0) return true;
    if (context_.monitor.out_of_time()) return false;
    // Sweeps can pass over the settled states, which the other ways need taken out first.
    if (!has_useless_pair && sweep(classes, part, settled.values)) return true;
    if (!has_useless_pair && open == classes.size())
      return solve_transient(classes, part, &charted.graph);
    Classes rest;
    for (StateIndex index = 0; index < classes.size(); ++index) {
      if (std::isnan(settled.values[index]))
        rest.add(classes[index], !classes.stays.empty() && classes.stays[index]);
    }
    const Part pruned = frontier_.extract(rest, problem_.stay_values, true, context_);
    return (has_useless_pair && sweep(rest, pruned, std::vector(rest.size(), std::nan("")))) ||
           solve_transient(rest, pruned, nullptr);
  }

  [[nodiscard]] bool is_for_device(const Part& part) const {
    return context_.device && strategy::worth_a_device(part.model.transitions.num_entries);
  }

  bool sweep(const Classes& classes, const Part& part, std::span<const double> settled) {
    if (options_.method != Method::kAuto || tight_ ||
        part.sink() < strategy::kFewestStatesToSweep || is_for_device(part))
      return false;
    // From above, sweeps would creep down along cycles that lose little.
    const double start = std::isfinite(problem_.range.low) ? problem_.range.low : 0;
    const std::optional<Answer> answer =
        solve_by_sweeps(part, settled, start, Tolerance(options_), context_);
    if (!answer) return false;
    iterated_ = true;
    for (StateIndex index = 0; index < classes.size(); ++index) {
      if (std::isnan(settled[index])) adopt(classes, index, part, *answer);
    }
    return true;
  }

  void adopt(const Classes& classes, StateIndex index, const Part& part, const Answer& answer) {
    adopt(classes[index], answer.bounds[index],
          part.origin[part.model.first_pair[index] + answer.choices[index]]);
  }

  std::optional<Answer> iterate(const Classes& classes, const Part& part) {
    GridHints& grid = context_.grid;
    std::vector<double> guess;
    for (StateIndex index = 0; !grid.shape.empty() && index < classes.size(); ++index) {
      grid.points.push_back(classes[index][0]);
      if (!grid.guess.empty()) guess.push_back(equation_.sign * grid.guess[grid.points.back()]);
    }
    std::optional<Answer> answer = solve_by_iteration(part, guess, options_, tight_, context_);
    grid.points.clear();
    return answer;
  }

  bool solve_transient(const Classes& classes, const Part& part, const Graph* graph) {
    const Model& model = part.model;
    const auto entries = static_cast<double>(model.transitions.num_entries);
    const auto eliminate = [&](double budget, double cap) {
      std::vector<std::int32_t> choices(model.num_states());
      if (model.num_pairs() > part.sink()) {
        std::optional<Graph> own;
        head_for_the_sink(part, graph != nullptr ? *graph : own.emplace(model, context_.monitor),
                          choices);
      }
      return solve_by_elimination(part, std::move(choices), budget, cap, context_);
    };
    const bool direct = options_.method == Method::kDirect;
    const bool automatic = options_.method == Method::kAuto;
    std::optional<Answer> answer;
    const bool is_for_cycles =
        !context_.grid.shape.empty() && !strategy::worth_eliminating_on_grid(part.sink());
    if ((automatic && !is_for_device(part) && !is_for_cycles) || direct) {
      const double budget =
          strategy::budget_before_iterating(part.sink(), entries, has_costly_choices(part));
      answer = direct ? eliminate(kInfinity, problem_.range.high) : eliminate(budget, kInfinity);
    }
    if (!answer) {
      iterated_ = true;
      answer = iterate(classes, part);
      if (!direct && (!answer || (tight_ && !is_ample(*answer)))) {
        std::optional<Answer> exact =
            eliminate(strategy::elimination_budget(entries), problem_.range.high);
        if (exact && (!answer || is_ample(*exact))) answer = std::move(exact);
      }
    }
    if (!answer) return false;
    for (StateIndex index = 0; index < classes.size(); ++index) {
      adopt(classes, index, part, *answer);
    }
    return true;
  }

  [[nodiscard]] bool is_ample(const Answer& answer) const {
    const Tolerance tolerance(options_);
    return std::all_of(answer.bounds.begin(), answer.bounds.end() - 1, [&](Interval value) {
      return value.high - value.low <= tolerance.within(value.low, value.high) / 2;
    });
  }

  static constexpr std::int32_t kUnrouted = -1;

  const TotalProblem& problem_;
  const Equation& equation_;
  const Model& model_;
  const SolveOptions& options_;
  bool tight_;
  Context& context_;
  Checkpoint* checkpoint_ = problem_.resumable ? context_.checkpoint : nullptr;
  Frontier frontier_;
  std::vector<std::int32_t> choices_;
  Mask stays_;
  /// Whether all components so far are.
  bool solved_ = true;
  std::int64_t components_solved_ = 0;
  bool iterated_ = false;
};

}  // namespace

Totals solve_total(const TotalProblem& problem, const SolveOptions& options, Context& context) {
  context.note("strong components");
  const Tolerance tolerance(options);
  TotalSolver first(problem, options, false, context);
  Totals totals = first.run();
  const auto is_close = [&](Interval value) {
    return value.exact() || value.high - value.low <= tolerance.within(value.low, value.high);
  };
  if (totals.ending == Ending::kRounding && first.could_be_tighter() &&
      !std::ranges::all_of(totals.bounds, is_close)) {
    Totals tighter = TotalSolver(problem, options, true, context).run();
    if (tighter.ending == Ending::kRounding) return tighter;
    if (tighter.ending == Ending::kUserLimit) totals.ending = tighter.ending;
  }
  return totals;
}

std::vector<double> earned(std::span<const Interval> bounds) {
  std::vector<double> values(bounds.size());
  std::ranges::transform(bounds, values.begin(),
                         [](Interval value) { return std::isfinite(value.low) ? value.low : 0; });
  return values;
}

Enclosure to_enclosure(std::span<const Interval> bounds) {
  Enclosure enclosure(std::ssize(bounds));
  for (std::size_t state = 0; state < bounds.size(); ++state) {
    enclosure.values[state] = bounds[state].middle();
    enclosure.lower[state] = bounds[state].low;
    enclosure.upper[state] = bounds[state].high;
  }
  return enclosure;
}

}  // namespace bellmanite::detail

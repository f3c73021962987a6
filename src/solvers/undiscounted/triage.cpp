#include "solvers/undiscounted/triage.hpp"

#include "base/refuse.hpp"
#include "solvers/undiscounted/gain.hpp"

namespace bellmanite::detail {
namespace {

/// "states a, b and 3 more".
std::string name_states(const Model& model, std::vector<StateIndex> states) {
  constexpr std::size_t kMostNamed = 8;
  std::ranges::sort(states);
  std::string text = states.size() == 1 ? "state " : "states ";
  for (std::size_t i = 0; i < std::min(states.size(), kMostNamed); ++i) {
    text += (i == 0 ? "" : ", ") + model.states[states[i]].text();
  }
  if (states.size() > kMostNamed)
    text += " and " + std::to_string(states.size() - kMostNamed) + " more";
  return text;
}

class Examiner {
 public:
  Examiner(const TotalProblem& problem, const Part& part, const Graph& graph,
           const std::function<StateIndex(StateIndex)>& state_of, Context& context)
      : problem_(problem),
        part_(part),
        model_(part.model),
        graph_(graph),
        state_of_(state_of),
        context_(context),
        safe_(graph.pairs_where([&](PairIndex pair) { return part.low[pair] > -kInfinity; })),
        sink_(model_.num_states()),
        winning_(model_.num_states()),
        found_{std::vector<double>(part.sink(), std::nan("")),
               std::vector<std::int32_t>(model_.num_states())} {
    sink_[part.sink()] = 1;
  }

  Triage run(const std::optional<Ceiling>& ceiling) {
    if (problem_.endless == Endless::kWorst) {
      give_up_on_the_lost();
      if (!problem_.cycles_lose) find_winning_cycles();
      if (std::ranges::count(winning_, 1) > 0) {
        refuse_gaining_cycle(problem_.equation.model, states_in(winning_, 1));
      }
    } else {
      find_winning_cycles();
      if (std::ranges::count(winning_, 1) > 0 ||
          std::ranges::count(rewards(part_.high), kInfinity) > 0) {
        win_everywhere();
        return std::move(found_);
      }
      give_up_on_the_lost();
    }
    if (ceiling)
      settle(graph_.almost_surely(ceiling->pairs, sink_, found_.choices), 1, ceiling->value);
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::span<const double> rewards(const Buffer<double>& all) const {
    return std::span(all).first(model_.num_pairs());
  }

  [[nodiscard]] std::vector<StateIndex> states_in(const Mask& mask, char marked) const {
    std::vector<StateIndex> states;
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      if (mask[state] == marked) states.push_back(state_of_(state));
    }
    return states;
  }
  [[nodiscard]] std::string named(const Mask& mask, char marked) const {
    return name_states(problem_.equation.model, states_in(mask, marked));
  }

  void settle(const Mask& mask, char marked, double value) {
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      if (mask[state] == marked) found_.values[state] = value;
    }
  }

  /// A state that cannot be sure of getting out is worth -inf.
  void give_up_on_the_lost() {
    // With every pair safe, one way out is enough, since the part is strongly connected.
    bool has_exit = false;
    for (PairIndex pair = 0; pair < model_.num_pairs() && !has_exit; ++pair) {
      has_exit = part_.may_exit(pair);
    }
    if (has_exit && std::ranges::count(safe_, 0) == 0) return;
    const Mask saved = graph_.almost_surely(safe_, sink_, found_.choices);
    settle(saved, 0, -kInfinity);
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      if (saved[graph_.state_of(pair)] == 0) safe_[pair] = 0;
    }
  }

  void keep_to(const EndComponents& components) {
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      const StateIndex state = graph_.state_of(pair);
      if (components.pairs[pair] == 0 || std::exchange(winning_[state], 1) != 0) continue;
      found_.choices[state] = static_cast<std::int32_t>(pair - model_.first_pair[state]);
    }
  }

  /// Marks the states of end components in which some policy gains in the long run.
  void find_winning_cycles() {
    if (problem_.endless == Endless::kBest) return keep_to(graph_.end_components(safe_));
    if (std::ranges::none_of(rewards(part_.low), [](double r) { return r > 0; }) ||
        std::max(problem_.equation.sign * problem_.equation.facts.low,
                 problem_.equation.sign * problem_.equation.facts.high) <= 0) {
      return;
    }
    // Free loops are gone, so a cycle that never pays gains.
    const Mask never_paying = graph_.pairs_where(
        [&](PairIndex pair) { return safe_[pair] != 0 && part_.high[pair] >= 0; });
    keep_to(graph_.end_components(never_paying));
    if (never_paying == safe_) return;

    const EndComponents components = graph_.end_components(safe_);
    const Equation& whole = problem_.equation;
    const Equation equation{
        model_,
        rewards(part_.high),
        {.relative_error = 8 * whole.rounding(), .absolute_error = whole.facts.absolute_error},
        1,
        1};
    const SolveOptions for_the_sign{.rtol = 0.1};
    Mask undecided(model_.num_states());
    for (std::size_t index = 0; index < components.size(); ++index) {
      const std::span<const StateIndex> states = components[index];
      if (std::ranges::any_of(states, [&](StateIndex state) { return winning_[state] != 0; }))
        continue;
      if (!has_positive_reward(states, components.pairs)) continue;
      const Gain gain = gain_within(equation, states, components.pairs, for_the_sign,
                                    Tolerance(for_the_sign), context_);
      if (gain.bounds.high < 0) continue;
      for (std::size_t i = 0; i < states.size(); ++i) {
        (gain.bounds.low > 0 ? winning_ : undecided)[states[i]] = 1;
        found_.choices[states[i]] = gain.choices[i];
      }
    }
    if (std::ranges::count(winning_, 1) > 0 || std::ranges::count(undecided, 1) == 0) return;
    found_.finished = !context_.monitor.at_limit();
    if (!found_.finished || std::ranges::count(rewards(part_.high), kInfinity) > 0) return;
    refuse(
        "{}: the total has no limit, since rewards of both signs cancel on a cycle here; use a "
        "discount, or the average",
        named(undecided, 1));
  }

  [[nodiscard]] bool has_positive_reward(std::span<const StateIndex> states,
                                         const Mask& pairs) const {
    return std::ranges::any_of(states, [&](StateIndex state) {
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        if (pairs[pair] != 0 && part_.high[pair] > 0) return true;
      }
      return false;
    });
  }

  /// Every state may get to +inf. It is worth that if it can try without a risk of -inf.
  void win_everywhere() {
    Mask havens = winning_;
    havens[part_.sink()] = 1;
    std::vector<std::int32_t> unused(model_.num_states());
    const Mask saved = graph_.almost_surely(safe_, havens, unused);
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      model_.transitions.for_each(pair, [&](StateIndex next, double) {
        if (saved[next] == 0) safe_[pair] = 0;
      });
      const StateIndex state = graph_.state_of(pair);
      if (safe_[pair] == 0 || part_.low[pair] < kInfinity || std::exchange(winning_[state], 1) != 0)
        continue;
      found_.choices[state] = static_cast<std::int32_t>(pair - model_.first_pair[state]);
    }
    const Mask hopeful = graph_.possibly(safe_, winning_, found_.choices);
    if (const auto gamblers = states_in(hopeful, 0); !gamblers.empty())
      refuse_gamble(problem_.equation.model, gamblers);
    settle(hopeful, 1, kInfinity);
  }

  const TotalProblem& problem_;
  const Part& part_;
  const Model& model_;
  const Graph& graph_;
  const std::function<StateIndex(StateIndex)>& state_of_;
  Context& context_;
  /// The pairs that cannot lead to -inf, as far as is known.
  Mask safe_;
  Mask sink_;
  Mask winning_;
  Triage found_;
};

}  // namespace

void refuse_gaining_cycle(const Model& model, std::span<const StateIndex> states) {
  refuse("{}: the total has no limit, since a cycle here gains for as long as it is kept up",
         name_states(model, {states.begin(), states.end()}));
}

void refuse_gamble(const Model& model, std::span<const StateIndex> states) {
  refuse(
      "{}: the total has no limit, since the only ways to an infinite gain also risk an infinite "
      "loss",
      name_states(model, {states.begin(), states.end()}));
}

Triage triage(const TotalProblem& problem, const Part& part, const Graph& graph,
              const std::optional<Ceiling>& ceiling,
              const std::function<StateIndex(StateIndex)>& state_of, Context& context) {
  return Examiner(problem, part, graph, state_of, context).run(ceiling);
}

}  // namespace bellmanite::detail

#include "solvers/undiscounted/average.hpp"

#include "model/policy_model.hpp"
#include "solvers/checks.hpp"
#include "solvers/undiscounted/gain.hpp"
#include "solvers/undiscounted/policies.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// What makes gains differ by state in most models, and is quick to see.
bool has_absorbing_state(const Model& model) {
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    bool absorbing = true;
    for (PairIndex pair = model.first_pair[state]; absorbing && pair < model.first_pair[state + 1];
         ++pair) {
      const kernels::Row row = model.transitions.row(pair);
      absorbing = row.length == 1 && row.base + row.next[0] == state;
    }
    if (absorbing) return true;
  }
  return false;
}

/// The chain of a policy, paying `rewards`.
Model chain_of(const Model& model, std::span<const std::int32_t> choices,
               std::span<const double> rewards, Context& context) {
  DeterministicPolicy actions(choices.size());
  write_policy(model, choices, actions, context.team);
  const Policy policy = std::move(actions);
  return follow(model, PolicyView(model, policy), rewards, {}, context.team);
}

class AverageSolver {
 public:
  AverageSolver(const Equation& equation, const SolveOptions& options, Context& context)
      : equation_(equation),
        model_(equation.model),
        options_(options),
        tolerance_(options),
        context_(context) {}

  /// The bias is right only up to what it comes to in the long run.
  Averages run(bool with_bias) {
    // Most models have one gain, and bounds that close prove it with no look at the graph.
    // Across ranks there is no other way, since none has the graph.
    const bool only_way = !context_.team.ranks().alone();
    if (only_way || (model_.num_states() > strategy::kCoarsestStates &&
                     options_.method != Method::kDirect && !has_absorbing_state(model_))) {
      Gain gain = gain_by_iteration(equation_, options_, for_the_bias(tolerance_), context_);
      const bool done = is_within(tolerance_, gain.bounds) || context_.monitor.at_limit();
      if (done || only_way) {
        return {std::vector(model_.num_states(), gain.bounds), std::move(gain.choices),
                std::move(gain.relative_values), done ? Ending::kUserLimit : Ending::kStalled};
      }
    }
    const Averages own = within_end_components();
    const TotalProblem ending_up{.equation = {model_, equation_.rewards, {}, 0, 1},
                                 .stay_values = own.gains,
                                 .range = range_};
    Totals best = solve_total(ending_up, options_, context_);
    Averages found{{best.bounds.begin(), best.bounds.end()},
                   std::move(best.choices),
                   own.bias,
                   context_.monitor.at_limit() ? Ending::kUserLimit : best.ending};
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      if (best.stays[state] != 0) found.choices[state] = own.choices[state];
      if (model_.num_pairs(state) == 0) best.stays[state] = 1;
      // An unsolved state's choice is any at all.
      if (best.ending != Ending::kRounding)
        found.gains[state].low = std::min(found.gains[state].low, least_reward());
    }
    if (with_bias && found.ending == Ending::kRounding && std::ranges::count(best.stays, 0) > 0) {
      earn_on_the_way(best.stays, own, found);
    }
    return found;
  }

 private:
  [[nodiscard]] double least_reward() const {
    const RewardFacts& facts = equation_.facts;
    return Inflation{-2 * facts.relative_error, -facts.absolute_error}.output(
        std::min(equation_.sign * facts.low, equation_.sign * facts.high));
  }

  /// Where the rewards differ by little beside their size, the gain has its digits long before the
  /// bias has any.
  [[nodiscard]] Tolerance for_the_bias(Tolerance tolerance) const {
    Interval rewards{kInfinity, -kInfinity};
    for (const double reward : equation_.rewards) {
      if (std::isfinite(reward))
        rewards = {std::min(rewards.low, reward), std::max(rewards.high, reward)};
    }
    rewards = {context_.team.ranks().least(rewards.low), context_.team.ranks().most(rewards.high)};
    if (rewards.low < rewards.high) {
      tolerance.relative =
          std::min(tolerance.relative,
                   std::max(1e-6 * (rewards.high - rewards.low) / rewards.magnitude(), 1e-13));
    }
    return tolerance;
  }

  /// What each state can do without leaving its end component, if it is in one.
  Averages within_end_components() {
    context_.note("end components");
    const Graph graph(model_, context_.monitor);
    const EndComponents components = graph.end_components(
        graph.pairs_where([&](PairIndex pair) { return !std::isinf(equation_.rewards[pair]); }));
    const std::size_t size = model_.num_states();
    Averages own{std::vector<Interval>(size),
                 std::vector<std::int32_t>(size),
                 std::vector<double>(size),
                 {}};
    // Gains of both signs may cancel in a mix, so each then needs all the digits it can get.
    const bool mixed = components.size() > 1 && equation_.facts.may_cancel();
    Tolerance share = for_the_bias(tolerance_);
    share.absolute /= 4;
    share.relative = mixed ? std::min(share.relative / 4, 1e-12) : share.relative / 4;
    for (std::size_t index = 0; index < components.size(); ++index) {
      const std::span<const StateIndex> states = components[index];
      const Gain gain = gain_within(equation_, states, components.pairs, options_, share, context_);
      range_ = {std::min(range_.low, gain.bounds.low), std::max(range_.high, gain.bounds.high)};
      for (std::size_t i = 0; i < states.size(); ++i) {
        own.gains[states[i]] = gain.bounds;
        own.choices[states[i]] = gain.choices[i];
        own.bias[states[i]] = gain.relative_values[i];
      }
    }
    return own;
  }

  /// Sets the bias of the states that do not stay, and improves their choices where the gain
  /// allows.
  void earn_on_the_way(const Mask& stays, const Averages& own, Averages& found) {
    const SolveOptions roughly{.rtol = 1e-7,
                               .atol = 1e-9 * std::max(-equation_.facts.low, equation_.facts.high)};
    std::vector<double> surplus(model_.num_pairs());
    for (const bool any_action : {true, false}) {
      for (StateIndex state = 0; state < model_.num_states(); ++state) {
        for (std::int32_t choice = 0; choice < model_.num_pairs(state); ++choice) {
          const PairIndex pair = model_.first_pair[state] + choice;
          const Weighed next =
              weigh(model_, pair, 0, [&](StateIndex to) { return found.gains[to].high; });
          const bool keeps_gain =
              choice == found.choices[state] ||
              (any_action && next.q + weighing_error(model_) * next.size >= found.gains[state].low);
          surplus[pair] =
              keeps_gain ? equation_.sign * equation_.rewards[pair] - found.gains[state].middle()
                         : -kInfinity;
        }
      }
      const Totals way = solve_total({.equation = {model_, surplus, {}, 1, 1},
                                      .endless = Endless::kWorst,
                                      .stops = stays,
                                      .stop_values = own.bias,
                                      .cycles_lose = true},
                                     roughly, context_);
      std::vector<std::int32_t> choices = found.choices;
      for (StateIndex state = 0; state < model_.num_states(); ++state) {
        if (stays[state] == 0) choices[state] = way.choices[state];
      }
      found.bias = earned(way.bounds);
      if (way.ending == Ending::kRounding &&
          (choices == found.choices || adopt(choices, stays, own, found)))
        return;
    }
  }

  /// Actions that each keep the gain but for rounding may still lose it between them, so the new
  /// choices need lower bounds of their own.
  bool adopt(const std::vector<std::int32_t>& choices, const Mask& stays, const Averages& own,
             Averages& found) {
    const Model chain = chain_of(model_, choices, equation_.rewards, context_);
    std::vector<double> assured(model_.num_states());
    std::ranges::transform(own.gains, assured.begin(), &Interval::low);
    const Totals kept = solve_total({.equation = {chain, chain.rewards[0].expected, {}, 0, 1},
                                     .endless = Endless::kWorst,
                                     .stops = stays,
                                     .stop_values = assured,
                                     .range = range_},
                                    options_, context_);
    std::vector<Interval> gains = found.gains;
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      gains[state].low = kept.bounds[state].low;
      if (!is_within(tolerance_, gains[state]) && gains[state].low < found.gains[state].low)
        return false;
    }
    found.gains = std::move(gains);
    found.choices = choices;
    return true;
  }

  const Equation& equation_;
  const Model& model_;
  const SolveOptions& options_;
  Tolerance tolerance_;
  Context& context_;
  /// Of the end components' gains, and 0 for terminal states.
  Interval range_;
};

}  // namespace

Averages solve_average(const Equation& equation, const SolveOptions& options, Context& context) {
  const Model& model = equation.model;
  Averages found = AverageSolver(equation, options, context).run(true);
  const double low = context.team.ranks().least(std::ranges::min(found.bias));
  const double high = context.team.ranks().most(std::ranges::max(found.bias));
  found.has_bias = !context.monitor.at_limit();
  const bool has_no_gain = found.ending == Ending::kStalled && !context.team.ranks().alone();
  if (!found.has_bias || has_no_gain || (low == 0 && high == 0)) return found;

  // The bias comes to 0 in the long run, so what these values come to is taken off.
  Model chain = chain_of(model, found.choices, equation.rewards, context);
  Reward& paid = chain.rewards[0];
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (chain.num_pairs(state) > 0) paid.expected[chain.first_pair[state]] = found.bias[state];
  }
  paid.facts = {.low = std::min(low, 0.0), .high = std::max(high, 0.0)};
  const SolveOptions closely{.atol = 1e-8 * std::max(-low, high)};
  const Progress progress = context.monitor.progress;
  const Averages offset =
      AverageSolver(equation_for(chain, {}, false, 1), closely, context).run(false);
  found.has_bias = !context.monitor.at_limit();
  context.monitor.progress = progress;
  for (StateIndex state = 0; state < model.num_states(); ++state)
    found.bias[state] -= offset.gains[state].middle();
  return found;
}

}  // namespace bellmanite::detail

#include <numeric>
#include <queue>

#include "backends/absorbing_chain.hpp"
#include "solvers/undiscounted/gain.hpp"
#include "solvers/undiscounted/policies.hpp"

namespace bellmanite::detail {
namespace {

class GainSolver {
 public:
  GainSolver(const Equation& equation, std::vector<std::int32_t> choices, double budget,
             Context& context)
      : equation_(equation),
        model_(equation.model),
        budget_(budget),
        context_(context),
        graph_(model_, context.monitor),
        rounding_(weighing_error(model_) + equation.facts.relative_error),
        choices_(std::move(choices)),
        changed_(model_.num_states()) {}

  std::optional<Gain> run() {
    for (std::int64_t iteration = 0;; ++iteration) {
      if (context_.monitor.at_limit() || !evaluate(keep_one_class())) return std::nullopt;
      ++context_.monitor.progress.iterations;
      if (iteration > model_.num_states() + 50 || !improve()) break;
    }
    Gain found{{gain_.low, ceiling()}, choices_, {}};
    for (const Interval value : values_) found.relative_values.push_back(value.middle());
    return found;
  }

 private:
  /// Leads every state to one recurrent class of the policy, and returns a busy state of it. A
  /// class with a changed action is better than the last policy's.
  StateIndex keep_one_class() {
    Mask chosen(model_.num_pairs());
    for (const PairIndex pair : chosen_pairs(model_, choices_)) chosen[pair] = 1;
    const EndComponents classes = graph_.end_components(chosen);
    std::span<const StateIndex> kept = classes[0];
    for (std::size_t index = 0; index < classes.size(); ++index) {
      if (std::ranges::any_of(classes[index],
                              [&](StateIndex state) { return changed_[state] != 0; })) {
        kept = classes[index];
      }
    }
    if (classes.size() > 1) {
      Mask goal(model_.num_states());
      for (const StateIndex state : kept) goal[state] = 1;
      graph_.possibly(Mask(model_.num_pairs(), 1), graph_.possibly(chosen, goal, choices_),
                      choices_);
    }
    return busiest(kept);
  }

  /// Measured from a rare state, all relative values would be differences of huge sums.
  [[nodiscard]] StateIndex busiest(std::span<const StateIndex> states) const {
    constexpr int kPasses = 30;
    std::vector<double> mass(model_.num_states());
    for (const StateIndex state : states) mass[state] = 1;
    for (int pass = 0; pass < kPasses && states.size() > 1; ++pass) {
      for (std::size_t i = 0; i < states.size(); ++i) {
        const StateIndex state = states[pass % 2 == 0 ? i : states.size() - 1 - i];
        const double moving = mass[state] / 2;
        mass[state] -= moving;
        model_.transitions.for_each(model_.first_pair[state] + choices_[state],
                                    [&](StateIndex next, double p) { mass[next] += p * moving; });
        context_.monitor.count_work(model_.transitions.longest_row);
      }
    }
    return static_cast<StateIndex>(std::ranges::max_element(mass) - mass.begin());
  }

  /// Bounds on a reward + the expectation of `values`, less `own` for each next state but `state`.
  [[nodiscard]] Interval step(StateIndex state, PairIndex pair, double reward,
                              std::span<const Interval> values, Interval own) const {
    const auto low = weigh(model_, pair, reward, [&](StateIndex next) {
      return next == state ? 0 : values[next].low - own.high;
    });
    const auto high = weigh(model_, pair, reward, [&](StateIndex next) {
      return next == state ? 0 : values[next].high - own.low;
    });
    const double lost = equation_.facts.absolute_error + kUnderflow;
    return {low.q - rounding_ * low.size - lost, high.q + rounding_ * high.size + lost};
  }

  /// Bounds on the policy's gain, and on its values relative to `home`.
  bool evaluate(StateIndex home) {
    std::vector<PairIndex> pairs = chosen_pairs(model_, choices_);
    const PairIndex from_home = std::exchange(pairs[home], kEmptyRow);
    select_rows(model_.transitions, pairs, context_.team, rows_);
    const std::optional<AbsorbingChain> chain = AbsorbingChain::eliminate(rows_, budget_, context_);
    if (!chain) return false;
    std::vector<double> ones(pairs.size(), 1);
    ones[home] = 0;
    const std::vector<Interval> time = chain->enclose(ones);
    const std::vector<Interval> reward = chain->enclose(rewards_of(pairs, equation_.rewards));

    const Interval tour_time = step(home, from_home, 1, time, {});
    const Interval tour_reward = step(home, from_home, equation_.rewards[from_home], reward, {});
    const auto [least, most] =
        std::ranges::minmax(rewards_of(chosen_pairs(model_, choices_), equation_.rewards));
    const double inexact =
        equation_.facts.relative_error * std::max(-least, most) + equation_.facts.absolute_error;
    // Rewards of one sign cannot cancel, so their errors stay small beside the gain.
    const bool cancels = least < 0 && most > 0;
    const Inflation outward{4 * kRoundoff + (cancels ? 0 : 2 * equation_.facts.relative_error),
                            cancels ? inexact : equation_.facts.absolute_error};
    gain_ = {
        Inflation{-outward.relative, -outward.absolute}.output(
            tour_reward.low / (tour_reward.low < 0 ? tour_time.low : tour_time.high)),
        outward.output(tour_reward.high / (tour_reward.high < 0 ? tour_time.high : tour_time.low))};
    values_.resize(pairs.size());
    for (std::size_t state = 0; state < pairs.size(); ++state) {
      const double size = gain_.magnitude() * time[state].high;
      const double error = gain_.magnitude() * (time[state].high - time[state].low) +
                           inexact * time[state].high +
                           4 * kRoundoff * (size + reward[state].magnitude());
      values_[state] = {reward[state].low - gain_.high * time[state].high - error,
                        reward[state].high - gain_.low * time[state].high + error};
    }
    values_[home] = {};
    return true;
  }

  /// r + P h - h, which is the gain for the policy's own pair.
  [[nodiscard]] Interval yield(StateIndex state, PairIndex pair) const {
    return step(state, pair, equation_.rewards[pair], values_, values_[state]);
  }

  bool improve() {
    std::ranges::fill(changed_, 0);
    std::vector<double> rises(model_.num_states());
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      double best = gain_.high;
      for (std::int32_t choice = 0; choice < model_.num_pairs(state); ++choice) {
        const double assured = yield(state, model_.first_pair[state] + choice).low;
        if (assured <= best) continue;
        best = assured;
        choices_[state] = choice;
        changed_[state] = 1;
      }
      rises[state] = best - gain_.high;
      context_.monitor.count_work(2 * model_.work(state));
    }
    pass_on(rises);
    return std::ranges::count(changed_, 1) > 0;
  }

  /// Lets the states before an improved one see how much its value rises, and improve in turn.
  /// Otherwise a better action may spread by only one state for each elimination. A state is passed
  /// on when it first rises, and when its action first changes.
  void pass_on(std::vector<double>& rises) {
    std::queue<StateIndex> waiting;
    Mask is_waiting(model_.num_states());
    const auto wake_sources = [&](StateIndex state) {
      for (const PairIndex pair : graph_.sources(state)) {
        const StateIndex source = graph_.state_of(pair);
        if (changed_[source] == 0 && std::exchange(is_waiting[source], 1) == 0)
          waiting.push(source);
      }
    };
    for (StateIndex state = 0; state < model_.num_states(); ++state) {
      if (changed_[state] != 0) wake_sources(state);
    }
    for (; !waiting.empty(); waiting.pop()) {
      const StateIndex state = waiting.front();
      const auto gained = [&](std::int32_t choice) {
        return weigh(model_, model_.first_pair[state] + choice, 0,
                     [&](StateIndex next) { return next == state ? 0 : rises[next]; })
            .q;
      };
      const double kept = gained(choices_[state]);
      double best = kept;
      for (std::int32_t choice = 0; choice < model_.num_pairs(state); ++choice) {
        const double assured = yield(state, model_.first_pair[state] + choice).low - gain_.high +
                               (1 - 2 * rounding_) * gained(choice);
        if (assured <= best) continue;
        best = assured;
        choices_[state] = choice;
        changed_[state] = 1;
      }
      if ((std::exchange(rises[state], best) == 0 && best > 0) || best > kept) wake_sources(state);
      is_waiting[state] = 0;
      context_.monitor.count_work(3 * model_.work(state));
    }
  }

  /// max(T h - h), for the policy's exact h.
  [[nodiscard]] double ceiling() const {
    double highest = gain_.high;
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      const StateIndex state = graph_.state_of(pair);
      if (pair != model_.first_pair[state] + choices_[state])
        highest = std::max(highest, yield(state, pair).high);
    }
    return highest;
  }

  const Equation& equation_;
  const Model& model_;
  double budget_;
  Context& context_;
  Graph graph_;
  double rounding_;
  std::vector<std::int32_t> choices_;
  Mask changed_;
  Transitions rows_;
  Interval gain_;
  std::vector<Interval> values_;
};

}  // namespace

std::optional<Gain> gain_by_elimination(const Equation& equation, std::vector<std::int32_t> choices,
                                        const Tolerance& tolerance, double budget,
                                        Context& context) {
  std::optional<Gain> gain = GainSolver(equation, std::move(choices), budget, context).run();
  // Where parts almost never meet, relative values are huge and have too few digits to rank actions
  // by. Each further round solves for what they lack, with the advantages as its rewards.
  constexpr int kMostRounds = 8;
  const Model& model = equation.model;
  const auto [least, most] = std::ranges::minmax(equation.rewards);
  std::vector<double> rewards(equation.rewards.begin(), equation.rewards.end());
  std::optional<Gain> last = gain;
  std::vector<double> relative_values = gain ? gain->relative_values : std::vector<double>();
  double charged = 0;
  double slack = equation.facts.absolute_error;
  for (int round = 1; last && round <= kMostRounds && !is_within(tolerance, gain->bounds);
       ++round) {
    const double charge = last->bounds.low;
    std::vector<double> lacking = advantages(model, rewards, last->relative_values, charge);
    double largest_shift = 0;
    for (std::size_t pair = 0; round > 1 && pair < rewards.size(); ++pair) {
      largest_shift = std::max(largest_shift, std::abs(lacking[pair] - rewards[pair]));
    }
    charged += charge;
    slack += 2 * round * kRoundoff * (largest_shift + std::abs(charged));
    rewards = std::move(lacking);
    last = GainSolver({model, rewards, {.relative_error = 2 * round * kRoundoff}, 1, 1},
                      last->choices, budget, context)
               .run();
    if (!last) break;
    const Interval found{charged + last->bounds.low, charged + last->bounds.high};
    const double error =
        slack + (sensitivity(model) + 2 * equation.facts.relative_error) *
                    (least < 0 && most > 0 ? std::max(-least, most) : found.magnitude());
    for (StateIndex state = 0; state < model.num_states(); ++state)
      relative_values[state] += last->relative_values[state];
    gain->bounds.high = std::min(gain->bounds.high, found.high + error);
    if (found.low - error <= gain->bounds.low) continue;
    gain->bounds.low = found.low - error;
    gain->choices = last->choices;
    gain->relative_values = relative_values;
  }
  return gain;
}

}  // namespace bellmanite::detail

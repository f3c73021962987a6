#include "backends/absorbing_chain.hpp"
#include "solvers/undiscounted/policies.hpp"
#include "solvers/undiscounted/transient.hpp"

namespace bellmanite::detail {
namespace {

class EliminatingSolver {
 public:
  EliminatingSolver(const Part& part, std::vector<std::int32_t> choices, double budget,
                    Context& context)
      : part_(part),
        model_(part.model),
        rewards_(part.high.data(), model_.num_pairs()),
        budget_(budget),
        context_(context),
        rounding_(weighing_error(model_)),
        choices_(std::move(choices)) {}

  std::optional<Answer> run(double cap) {
    if (!optimise(rewards_)) return salvage();
    std::optional<Answer> answer = bound_policy();
    if (is_only_optimum()) return answer;
    const double top = best_exit();
    std::vector<double> upper(model_.num_states(), top);
    cap = std::isfinite(cap) ? std::min(cap, top) : cap;
    if (!is_tight(*answer, upper))
      upper = find_supersolution(rewards_) ? values_ : std::vector(upper.size(), kInfinity);
    if (!is_tight(*answer, upper)) {
      if (auto proven = solve_by_differences(part_, answer->choices, budget_, context_))
        return proven;
      if (auto enumerated = solve_by_enumeration(part_, answer->choices, context_))
        return enumerated;
    }
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      answer->bounds[state].high = std::min(cap, upper[state]);
      if (!std::isfinite(answer->bounds[state].high)) return std::nullopt;
    }
    return answer;
  }

 private:
  /// Rounding may lead to a policy that takes too long for doubles to count its steps.
  std::optional<Answer> salvage() {
    if (last_evaluated_.empty() || context_.monitor.at_limit()) return std::nullopt;
    return solve_by_differences(part_, last_evaluated_, budget_, context_);
  }

  /// Of the policy that was last eliminated.
  [[nodiscard]] Answer bound_policy() {
    Answer answer{chain_->enclose(rewards_of(pairs_, part_.low)), choices_};
    with_most_ = chain_->enclose(rewards_of(pairs_, rewards_));
    for (StateIndex state = 0; state < part_.sink(); ++state)
      answer.bounds[state].high = with_most_[state].high;
    return answer;
  }

  [[nodiscard]] bool is_tight(const Answer& answer, std::span<const double> upper) const {
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      const Interval own = answer.bounds[state];
      if (!(upper[state] - own.high <= 1e-8 * own.magnitude() + 0x1p-900)) return false;
    }
    return true;
  }

  /// With nothing to gain on the way, no policy does better than the best way out. That settles
  /// ties between policies that take for ever to choose it.
  [[nodiscard]] double best_exit() const {
    double top = -kInfinity;
    for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
      if (part_.may_exit(pair)) {
        top = std::max(top, Inflation{2 * rounding_, kUnderflow}.output(exit_value(pair)));
      } else if (rewards_[pair] > 0) {
        return kInfinity;
      }
    }
    return top;
  }

  /// A pair's reward, as if it were paid on getting out.
  [[nodiscard]] double exit_value(PairIndex pair) const {
    const kernels::Row row = model_.transitions.row(pair);
    return rewards_[pair] / row.probability[row.length - 1];
  }

  [[nodiscard]] bool has_long_runs() const {
    return std::ranges::max(chain_->steps()) > kLongRunSteps;
  }

  bool evaluate(std::span<const double> rewards) {
    if (std::vector<PairIndex> pairs = chosen_pairs(model_, choices_); pairs != pairs_) {
      pairs_ = std::move(pairs);
      select_rows(model_.transitions, pairs_, context_.team, rows_);
      chain_ = AbsorbingChain::eliminate(rows_, budget_, context_);
    }
    if (!chain_ || context_.monitor.at_limit()) return false;
    ++context_.monitor.progress.iterations;
    last_evaluated_ = choices_;
    values_ = chain_->sums(rewards_of(pairs_, rewards));
    return true;
  }

  /// Policy iteration. It leaves the last policy's values.
  bool optimise(std::span<const double> rewards) {
    int long_running = 0;
    for (std::int64_t iteration = 0; evaluate(rewards); ++iteration) {
      if (has_long_runs() && ++long_running > kMostLongRunningPolicies) return true;
      // Should rounding make it cycle, the proof that follows decides whether the policy will do.
      if (iteration > model_.num_states() + 50 || !improve(rewards)) return true;
    }
    return false;
  }

  /// In place, and in each direction by turns, so that a better action is passed on within a pass.
  bool improve(std::span<const double> rewards) {
    const auto value = [&](StateIndex state) { return values_[state]; };
    bool changed = false;
    backwards_ = !backwards_;
    for (StateIndex i = 0; i < part_.sink(); ++i) {
      const StateIndex state = backwards_ ? part_.sink() - 1 - i : i;
      const PairIndex first = model_.first_pair[state];
      if (!changed && model_.num_pairs(state) == 1) continue;
      Weighed best = weigh(model_, pairs_[state], rewards[pairs_[state]], value);
      for (PairIndex pair = first; pair < model_.first_pair[state + 1]; ++pair) {
        if (pair == pairs_[state]) continue;
        const Weighed rival = weigh(model_, pair, rewards[pair], value);
        if (rival.q - best.q <= rounding_ * (rival.size + best.size)) continue;
        best = rival;
        choices_[state] = static_cast<std::int32_t>(pair - first);
        changed = true;
      }
      if (changed) values_[state] = std::max(values_[state], best.q);
      context_.monitor.count_work(model_.work(state));
    }
    return changed;
  }

  /// Whether test(state, pair, a bound on its Q) holds for every pair.
  template <typename Value, typename Test>
  [[nodiscard]] bool all_pairs(std::span<const double> rewards, const Value& value,
                               const Test& test) const {
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        const Weighed q = weigh(model_, pair, rewards[pair], value);
        if (!test(state, pair, q.q + rounding_ * q.size + kUnderflow)) return false;
      }
    }
    return true;
  }

  /// If every other action is worse, the last bounded policy's values are the optimal ones.
  [[nodiscard]] bool is_only_optimum() const {
    return all_pairs(
        rewards_,
        [&](StateIndex state) { return state == part_.sink() ? 0 : with_most_[state].high; },
        [&](StateIndex state, PairIndex pair, double q) {
          return pair == pairs_[state] || q <= with_most_[state].low;
        });
  }

  /// Otherwise, the optimal values with a small bonus for each step are above their own backup.
  bool find_supersolution(std::span<const double> rewards) {
    const auto value = [&](StateIndex state) { return values_[state]; };
    std::vector<double> raised(model_.num_pairs());
    for (const double surplus : {6, 40, 1000}) {
      for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
        const double size = weigh(model_, pair, rewards[pair], value).size;
        raised[pair] = rewards[pair] + surplus * (rounding_ * size + kUnderflow);
      }
      if (!optimise(raised)) return false;
      if (all_pairs(rewards, value,
                    [&](StateIndex state, PairIndex, double q) { return q <= values_[state]; }))
        return true;
      if (has_long_runs()) break;
    }
    return false;
  }

  /// Over more steps than this, each one's rounding adds up to more than a tight bound may lack.
  /// Choices made in doubles may then wander, and are soon left to solve_by_differences.
  static constexpr double kLongRunSteps = 1e7;
  static constexpr int kMostLongRunningPolicies = 30;

  const Part& part_;
  const Model& model_;
  std::span<const double> rewards_;
  double budget_;
  Context& context_;
  double rounding_;
  std::vector<std::int32_t> choices_;
  std::vector<std::int32_t> last_evaluated_;
  std::vector<PairIndex> pairs_;
  bool backwards_ = true;
  Transitions rows_;
  std::optional<AbsorbingChain> chain_;
  std::vector<double> values_;
  /// The last bounded policy's values with the largest rewards.
  std::vector<Interval> with_most_;
};

}  // namespace

std::optional<Answer> solve_by_elimination(const Part& part, std::vector<std::int32_t> choices,
                                           double budget, double cap, Context& context) {
  return EliminatingSolver(part, std::move(choices), budget, context).run(cap);
}

}  // namespace bellmanite::detail

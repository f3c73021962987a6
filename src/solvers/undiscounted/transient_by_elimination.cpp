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
        budget_(budget),
        context_(context),
        rounding_(weighing_error(model_)),
        choices_(std::move(choices)) {}

  std::optional<Answer> run() {
    std::optional<Answer> found;
    // An action whose gain in one step is lost in rounding may still win over very many. The search
    // for an upper bound favours long runs, so its policy is a second place to start from.
    for (int start = 0; start < 2 && optimise(part_.high); ++start) {
      Answer answer{chain_->enclose(rewards_of(pairs_, part_.low)), choices_};
      const std::vector<Interval> most = chain_->enclose(rewards_of(pairs_, part_.high));
      const bool alone = is_only_optimum(most);
      if (!alone && !find_supersolution()) {
        if (!chain_) break;
        continue;
      }
      bool tight = true;
      for (StateIndex state = 0; state < part_.sink(); ++state) {
        answer.bounds[state].high = alone ? most[state].high : values_[state];
        tight =
            tight && (alone || values_[state] - most[state].high <= 1e-9 * most[state].magnitude());
      }
      found = std::move(answer);
      if (tight) break;
    }
    return found;
  }

 private:
  /// Policy iteration. It leaves the last policy's values.
  bool optimise(std::span<const double> rewards) {
    for (std::int64_t iteration = 0;; ++iteration) {
      if (std::vector<PairIndex> pairs = chosen_pairs(model_, choices_); pairs != pairs_) {
        pairs_ = std::move(pairs);
        select_rows(model_.transitions, pairs_, context_.team, rows_);
        chain_ = AbsorbingChain::eliminate(rows_, budget_, context_);
      }
      if (!chain_ || context_.monitor.at_limit()) return false;
      ++context_.monitor.progress.iterations;
      values_ = chain_->sums(rewards_of(pairs_, rewards));
      // Should rounding make it cycle, the proof that follows decides whether the policy will do.
      if (iteration > model_.num_states() + 50 || !improve(rewards)) return true;
    }
  }

  /// In place, so that a better action is passed on within the same pass.
  bool improve(std::span<const double> rewards) {
    const auto value = [&](StateIndex state) { return values_[state]; };
    bool changed = false;
    for (StateIndex state = 0; state < part_.sink(); ++state) {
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
  bool all_pairs(const Value& value, const Test& test) const {
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      for (PairIndex pair = model_.first_pair[state]; pair < model_.first_pair[state + 1]; ++pair) {
        const Weighed q = weigh(model_, pair, part_.high[pair], value);
        if (!test(state, pair, q.q + rounding_ * q.size + kUnderflow)) return false;
      }
    }
    return true;
  }

  /// If every other action is worse, the policy's values are the optimal ones.
  [[nodiscard]] bool is_only_optimum(std::span<const Interval> values) const {
    return all_pairs(
        [&](StateIndex state) { return state == part_.sink() ? 0 : values[state].high; },
        [&](StateIndex state, PairIndex pair, double q) {
          return pair == pairs_[state] || q <= values[state].low;
        });
  }

  /// Otherwise, the optimal values with a small bonus for each step are above their own backup.
  bool find_supersolution() {
    const auto value = [&](StateIndex state) { return values_[state]; };
    std::vector<double> rewards(model_.num_pairs());
    for (const double surplus : {6, 40, 1000}) {
      for (PairIndex pair = 0; pair < model_.num_pairs(); ++pair) {
        const double size = weigh(model_, pair, part_.high[pair], value).size;
        rewards[pair] = part_.high[pair] + surplus * (rounding_ * size + kUnderflow);
      }
      if (!optimise(rewards)) return false;
      if (all_pairs(value,
                    [&](StateIndex state, PairIndex, double q) { return q <= values_[state]; })) {
        return true;
      }
    }
    return false;
  }

  const Part& part_;
  const Model& model_;
  double budget_;
  Context& context_;
  double rounding_;
  std::vector<std::int32_t> choices_;
  std::vector<PairIndex> pairs_;
  Transitions rows_;
  std::optional<AbsorbingChain> chain_;
  std::vector<double> values_;
};

}  // namespace

std::optional<Answer> solve_by_elimination(const Part& part, std::vector<std::int32_t> choices,
                                           double budget, Context& context) {
  return EliminatingSolver(part, std::move(choices), budget, context).run();
}

}  // namespace bellmanite::detail

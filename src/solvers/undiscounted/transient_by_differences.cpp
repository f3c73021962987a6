// Policy iteration for runs of any length. A vector u is above the optimal values if, for each
// pair,
//
//   reward + sum_s' P(s') (u(s') - u(s)) <= 0.
//
// In this form rounding is a share of the differences, not of the values, and so is the bonus that
// has to outweigh it. The differences along a run add up to little however many steps it has: where
// it lingers they are tiny. They are then far below an ulp of u, so u is kept in fixed point.

#include "backends/absorbing_chain.hpp"
#include "solvers/undiscounted/policies.hpp"
#include "solvers/undiscounted/transient.hpp"

namespace bellmanite::detail {
namespace {

class DifferenceSolver {
 public:
  DifferenceSolver(const Part& part, std::vector<std::int32_t> choices, double budget,
                   Context& context)
      : part_(part),
        model_(part.model),
        budget_(budget),
        context_(context),
        rounding_(weighing_error(model_)),
        choices_(std::move(choices)),
        sizes_(choices_.size()),
        upper_(choices_.size()) {}

  std::optional<Answer> run() {
    for (std::int64_t iteration = 0; iteration < model_.num_states() + 50; ++iteration) {
      pairs_ = chosen_pairs(model_, choices_);
      select_rows(model_.transitions, pairs_, context_.team, rows_);
      const auto chain = AbsorbingChain::eliminate(rows_, budget_, context_);
      if (!chain || context_.monitor.at_limit()) return std::nullopt;
      ++context_.monitor.progress.iterations;
      if (!bound_policy(*chain)) return std::nullopt;
      if (improve()) continue;
      Answer answer{chain->enclose(rewards_of(pairs_, part_.low)), choices_};
      for (StateIndex state = 0; state < part_.sink(); ++state) {
        const double value = upper_[state].value();
        answer.bounds[state].high = value + 8 * kRoundoff * std::abs(value) + kUnderflow;
      }
      return answer;
    }
    return std::nullopt;
  }

 private:
  /// What a pair gains over its state's bound.
  struct Advantage {
    [[nodiscard]] bool may_be_positive() const { return !(gain + error <= 0); }
    [[nodiscard]] double with_bonus() const { return gain + kBonusInErrors * error; }

    double gain;
    double error;
  };

  static constexpr double kBonusInErrors = 8;

  [[nodiscard]] Advantage advantage(StateIndex state, PairIndex pair) const {
    const Weighed sum = weigh(model_, pair, part_.high[pair],
                              [&](StateIndex next) { return upper_[next].minus(upper_[state]); });
    return {sum.q, rounding_ * sum.size + least_error_};
  }

  /// Where neighbours tie exactly, a bonus for each step keeps the choices from following the noise
  /// of rounding. It must add up to nothing that shows, and changes seldom, so that they settle.
  void limit_least_error(const AbsorbingChain& chain) {
    std::vector<double> rewards = rewards_of(pairs_, part_.high);
    for (double& reward : rewards) reward = std::abs(reward);
    const std::vector<double> sizes = chain.sums(rewards);
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      sizes_[state] = std::max(sizes_[state], sizes[state]);
      const double unseen = kRoundoff * sizes_[state] / chain.steps()[state];
      if (least_error_ > unseen) least_error_ = std::max(1e-20 * unseen, kUnderflow);
    }
  }

  /// Corrects the bounds until each of the policy's pairs is about its bonus short of them. Those
  /// that are near enough are left alone: rounding them anew would make tied choices cycle.
  bool bound_policy(const AbsorbingChain& chain) {
    constexpr int kMostCorrections = 60;
    limit_least_error(chain);
    std::vector<double> lacking(model_.num_states());
    for (int round = 0; round < kMostCorrections; ++round) {
      bool settled = true;
      for (StateIndex state = 0; state < part_.sink(); ++state) {
        const Advantage own = advantage(state, pairs_[state]);
        const bool is_near = std::abs(own.with_bonus()) <= kBonusInErrors / 2 * own.error;
        lacking[state] = is_near ? 0 : own.with_bonus();
        settled = settled && is_near;
      }
      if (settled) return true;
      if (!chain.add_sums(rows_, lacking, upper_, context_.monitor)) return false;
    }
    return false;
  }

  /// Whether any pair may gain. If none does, the bounds are proven.
  bool improve() {
    bool changed = false;
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      const PairIndex first = model_.first_pair[state];
      double best = -kInfinity;
      for (PairIndex pair = first; pair < model_.first_pair[state + 1]; ++pair) {
        const Advantage rival = advantage(state, pair);
        if (!rival.may_be_positive()) continue;
        changed = true;
        if (rival.with_bonus() <= best) continue;
        best = rival.with_bonus();
        choices_[state] = static_cast<std::int32_t>(pair - first);
      }
      context_.monitor.count_work(16 * model_.work(state));
    }
    return changed;
  }

  const Part& part_;
  const Model& model_;
  double budget_;
  Context& context_;
  double rounding_;
  double least_error_ = kInfinity;
  std::vector<std::int32_t> choices_;
  /// The largest sum of the rewards' sizes from each state, of the policies so far.
  std::vector<double> sizes_;
  std::vector<PairIndex> pairs_;
  Transitions rows_;
  std::vector<WideNumber> upper_;
};

}  // namespace

std::optional<Answer> solve_by_differences(const Part& part, std::vector<std::int32_t> choices,
                                           double budget, Context& context) {
  return DifferenceSolver(part, std::move(choices), budget, context).run();
}

}  // namespace bellmanite::detail

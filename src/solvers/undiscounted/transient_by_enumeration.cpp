#include "backends/absorbing_chain.hpp"
#include "model/graph.hpp"
#include "solvers/undiscounted/policies.hpp"
#include "solvers/undiscounted/transient.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

class Enumerator {
 public:
  Enumerator(const Part& part, std::span<const std::int32_t> choices, Context& context)
      : part_(part),
        model_(part.model),
        context_(context),
        graph_(model_, context.monitor),
        contenders_(part.sink()),
        optimum_(model_.num_states()) {
    for (StateIndex state = 0; state < part.sink(); ++state) {
      contenders_[state] = {choices[state]};
      optimum_[state] = {-kInfinity, -kInfinity};
    }
  }

  std::optional<Answer> run() {
    do {
      double policies = 1;
      for (const auto& own : contenders_) policies *= static_cast<double>(own.size());
      if (!strategy::worth_enumerating(policies,
                                       static_cast<double>(model_.transitions.num_entries)) ||
          !try_all()) {
        return std::nullopt;
      }
    } while (admit_rivals());
    for (StateIndex state = 0; state < part_.sink(); ++state)
      best_->bounds[state].high = optimum_[state].high;
    return std::move(best_);
  }

 private:
  bool try_all() {
    std::vector<std::size_t> digits(part_.sink());
    std::vector<std::int32_t> choices(model_.num_states());
    for (StateIndex carry = 0; carry < part_.sink();) {
      for (StateIndex state = 0; state < part_.sink(); ++state)
        choices[state] = contenders_[state][digits[state]];
      if (context_.monitor.at_limit() || (gets_out(choices) && !try_one(choices))) return false;
      for (carry = 0; carry < part_.sink() && ++digits[carry] == contenders_[carry].size(); ++carry)
        digits[carry] = 0;
    }
    return best_.has_value();
  }

  [[nodiscard]] bool gets_out(std::vector<std::int32_t> choices) const {
    Mask chosen(model_.num_pairs());
    for (StateIndex state = 0; state < part_.sink(); ++state)
      chosen[model_.first_pair[state] + choices[state]] = 1;
    Mask sink(model_.num_states());
    sink.back() = 1;
    return std::ranges::count(graph_.possibly(chosen, sink, choices), 0) == 0;
  }

  bool try_one(const std::vector<std::int32_t>& choices) {
    const std::vector<PairIndex> pairs = chosen_pairs(model_, choices);
    select_rows(model_.transitions, pairs, context_.team, rows_);
    const auto chain = AbsorbingChain::eliminate(
        rows_, strategy::first_elimination_budget(static_cast<double>(rows_.num_entries)),
        context_);
    if (!chain) return false;
    const std::vector<Interval> most = chain->enclose(rewards_of(pairs, part_.high));
    Answer answer{chain->enclose(rewards_of(pairs, part_.low)), choices};
    // An optimal policy is best in every state at once, so any weighing of the states finds it.
    double lead = 0;
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      optimum_[state] = {std::max(optimum_[state].low, most[state].low),
                         std::max(optimum_[state].high, most[state].high)};
      if (!best_) continue;
      const double own = answer.bounds[state].low;
      const double held = best_->bounds[state].low;
      lead += (own - held) / (std::abs(own) + std::abs(held) + kUnderflow);
    }
    if (!best_ || lead > 0) best_ = std::move(answer);
    return true;
  }

  /// The best policy among the contenders is optimal if every other action is worse by its values.
  bool admit_rivals() {
    const double rounding = weighing_error(model_);
    bool any = false;
    for (StateIndex state = 0; state < part_.sink(); ++state) {
      for (std::int32_t choice = 0; choice < model_.num_pairs(state); ++choice) {
        const PairIndex pair = model_.first_pair[state] + choice;
        const Weighed q = weigh(model_, pair, part_.high[pair],
                                [&](StateIndex next) { return optimum_[next].high; });
        if (q.q + rounding * q.size + kUnderflow <= optimum_[state].low ||
            std::ranges::count(contenders_[state], choice) > 0)
          continue;
        contenders_[state].push_back(choice);
        any = true;
      }
    }
    return any;
  }

  const Part& part_;
  const Model& model_;
  Context& context_;
  Graph graph_;
  std::vector<std::vector<std::int32_t>> contenders_;
  /// Among the policies tried, with the largest rewards.
  std::vector<Interval> optimum_;
  std::optional<Answer> best_;
  Transitions rows_;
};

}  // namespace

std::optional<Answer> solve_by_enumeration(const Part& part, std::span<const std::int32_t> choices,
                                           Context& context) {
  std::optional<Answer> answer = Enumerator(part, choices, context).run();
  if (answer) context.note("enumeration");
  return answer;
}

}  // namespace bellmanite::detail

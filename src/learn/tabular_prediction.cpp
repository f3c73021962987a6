#include <algorithm>
#include <numeric>
#include <ranges>

#include "learn/actor.hpp"
#include "learn/tabular.hpp"
#include "learn/trace_list.hpp"

namespace bellmanite::learn::detail {
namespace {

/// Follows a policy and keeps a value for each state. The table only serves to move on.
class PredictionRule : public TabularRule {
 public:
  PredictionRule(Learner& of, const Behavior& policy)
      : TabularRule(of, std::vector<double>(QTable::checked_size(of.problem.pairs))),
        estimates_(pairs.num_states()) {
    of.problem.policy = policy;
    const std::vector<double> initial = of.initial(pairs.num_states(), "states");
    for (StateIndex state = 0; state < pairs.num_states(); ++state) {
      estimates_[state].value = initial[state];
    }
    if (std::holds_alternative<Uniform>(policy)) return;
    // Without a model, a state's mask is known only once it is seen.
    if (pairs.simulator() == nullptr) {
      actor_.emplace(policy, pairs);
      return;
    }
    cumulative_ = Actor::by_pair(policy, *of.problem.environment, pairs);
    for (StateIndex state = 0; state < pairs.num_states(); ++state) {
      const auto begin = cumulative_.begin() + pairs.first(state);
      const auto end = cumulative_.begin() + pairs.first(state + 1);
      std::partial_sum(begin, end, begin);
      for (auto sum = begin; sum != end; ++sum) *sum /= end[-1];
    }
  }

  void fill(Learned& learned) const override {
    for (const Estimate& estimate : estimates_) learned.numbers.push_back(estimate.value);
  }
  using TabularRule::transfer;
  void transfer(Archive& archive) override {
    for (Estimate& estimate : estimates_) {
      archive.number(estimate.value);
      archive.number(estimate.visits);
    }
  }

 protected:
  struct Estimate {
    double value = 0;
    double visits = 0;
  };

  [[gnu::always_inline]] Choice follow(QRow& row, Context& context) {
    if (!cumulative_.empty()) {
      const double chance = context.random.uniform();
      PairIndex pair = row.first;
      for (int i = 0; i < row.count - 1; ++i) pair += chance >= cumulative_[row.first + i];
      return {&row, &table.cell(pair)};
    }
    if (actor_) [[unlikely]] {
      // By value, so that the loop on a model can keep its context in registers.
      return {&row, &table.cell(ask_actor(table.state_of(row), context.random.bits()))};
    }
    return {&row, row.count == 1 ? row.greedy : table.any_of(row, context.random)};
  }
  Estimate& estimate_of(const QRow& row) { return estimates_[table.state_of(row)]; }
  [[gnu::always_inline]] static void pull(Estimate& estimate, double target, Context& context) {
    const double error = context.note_error(target - estimate.value);
    estimate.value += context.step_after(estimate.visits) * error;
  }

  std::vector<Estimate> estimates_;

 private:
  PairIndex ask_actor(StateIndex state, std::uint64_t seed) {
    vector_.resize(learner.problem.environment->spaces().low.size());
    learner.problem.environment->locate(state, vector_);
    mask_.resize(pairs.num_actions());
    for (ActionIndex action = 0; action < pairs.num_actions(); ++action) {
      mask_[action] = pairs.available(pairs.first(state) + action);
    }
    Random random(seed);
    return pairs.first(state) +
           Actor::draw(actor_->chances({.state = state, .vector = vector_, .mask = mask_}), random);
  }

  /// By pair, for a model. Empty for the uniform policy.
  std::vector<double> cumulative_;
  std::optional<Actor> actor_;
  std::vector<double> vector_;
  std::vector<std::uint8_t> mask_;
};

class TdRule : public PredictionRule {
 public:
  TdRule(Learner& of, const Td& method) : PredictionRule(of, method.policy) {}

  [[gnu::always_inline]] void begin(Lane& lane, QRow& row, Context& context) {
    lane.taken = follow(row, context);
  }
  [[gnu::always_inline]] void step(Lane& lane, double reward, QRow& next, Context& context) {
    truncate(lane, reward, next, context);
    begin(lane, next, context);
  }
  [[gnu::always_inline]] void truncate(Lane& lane, double reward, QRow& next, Context& context) {
    terminate(lane, reward + context.discount * estimate_of(next).value, context);
  }
  [[gnu::always_inline]] void terminate(Lane& lane, double reward, Context& context) {
    pull(estimate_of(*lane.taken.row), reward, context);
  }
};

class TdLambdaRule : public PredictionRule {
 public:
  struct Lane {
    Choice taken;
    TraceList<StateIndex> traces;
  };

  TdLambdaRule(Learner& of, const Td& method)
      : PredictionRule(of, method.policy),
        traces_(method.traces),
        fade_(fading(traces_, of.context.discount)) {}

  [[nodiscard]] double patience(double horizon) const {
    return std::max(1.0, TabularRule::patience(horizon) * (1 - traces_.lambda));
  }
  void begin(Lane& lane, QRow& row, Context& context) {
    lane.traces.clear();
    lane.taken = follow(row, context);
  }
  void step(Lane& lane, double reward, QRow& next, Context& context) {
    truncate(lane, reward, next, context);
    lane.taken = follow(next, context);
  }
  void truncate(Lane& lane, double reward, QRow& next, Context& context) {
    terminate(lane, reward + context.discount * estimate_of(next).value, context);
  }
  void terminate(Lane& lane, double reward, Context& context) {
    Estimate& own = estimate_of(*lane.taken.row);
    const double error = context.note_error(reward - own.value);
    lane.traces.spread(
        table.state_of(*lane.taken.row), context.step_after(own.visits), traces_.accumulating,
        fade_, [&](StateIndex state, double share) { estimates_[state].value += share * error; });
  }
  using PredictionRule::transfer;
  void transfer(Archive& archive, Lane& lane) {
    lane.traces.transfer(archive,
                         [&](StateIndex& state) { archive.integer(state, 0, pairs.num_states()); });
  }

 private:
  Traces traces_;
  double fade_;
};

/// n-step TD, and Monte Carlo as its limit.
class ReturnRule : public PredictionRule {
 public:
  struct Visit {
    StateIndex state;
    /// Once the visit is among the `summed`, the discounted rewards from here to their end.
    double reward;
  };
  /// The visits that await their update. Each return is the sum of two parts that are at hand, so a
  /// step takes constant time on average, whatever n is.
  struct Lane {
    Choice taken;
    /// The older ones, the oldest last.
    std::vector<Visit> summed;
    /// The newer ones in their order, and their discounted rewards.
    std::vector<Visit> recent;
    double recent_sum = 0;
  };

  ReturnRule(Learner& of, const Td& method)
      : PredictionRule(of, method.policy), n_(std::min(method.n, kLongestReturn)) {}
  ReturnRule(Learner& of, const MonteCarlo& method)
      : PredictionRule(of, method.policy),
        whole_(true),
        first_visit_(method.first_visit),
        seen_(first_visit_ ? pairs.num_states() : 0) {}

  [[nodiscard]] double patience(double horizon) const {
    return std::max(1.0, TabularRule::patience(horizon) / static_cast<double>(n_));
  }
  void begin(Lane& lane, QRow& row, Context& context) {
    forget(lane);
    lane.taken = follow(row, context);
  }
  void step(Lane& lane, double reward, QRow& next, Context& context) {
    if (!whole_) lane.recent_sum += power(lane.recent.size()) * reward;
    lane.recent.push_back({table.state_of(*lane.taken.row), reward});
    if (std::ssize(lane.summed) + std::ssize(lane.recent) >= n_) {
      const double future = estimate_of(next).value;
      whole_ ? settle(lane, future, context) : settle_oldest(lane, future, context);
    }
    lane.taken = follow(next, context);
  }
  void truncate(Lane& lane, double reward, QRow& next, Context& context) {
    terminate(lane, reward + context.discount * estimate_of(next).value, context);
  }
  void terminate(Lane& lane, double reward, Context& context) {
    lane.recent.push_back({table.state_of(*lane.taken.row), reward});
    settle(lane, 0, context);
  }

  using PredictionRule::transfer;
  void transfer(Archive& archive, Lane& lane) {
    for (std::vector<Visit>* visits : {&lane.summed, &lane.recent}) {
      archive.length(*visits);
      for (Visit& visit : *visits) {
        archive.integer(visit.state, 0, pairs.num_states());
        archive.number(visit.reward);
      }
    }
    archive.number(lane.recent_sum);
  }

 private:
  /// An episode that goes on for longer is bootstrapped, so that memory stays bounded.
  static constexpr std::int64_t kLongestReturn = 1 << 20;

  static void forget(Lane& lane) {
    lane.summed.clear();
    lane.recent.clear();
    lane.recent_sum = 0;
  }

  double power(std::size_t steps) {
    while (powers_.size() <= steps) powers_.push_back(powers_.back() * learner.problem.discount);
    return powers_[steps];
  }

  /// Turns the recent rewards into returns that end in `future`, and gives the first of them.
  static double sum_up(Lane& lane, double future, const Context& context) {
    for (Visit& visit : std::views::reverse(lane.recent)) {
      future = visit.reward += context.discount * future;
    }
    return future;
  }

  void settle_oldest(Lane& lane, double future, Context& context) {
    if (lane.summed.empty()) {
      sum_up(lane, 0, context);
      lane.summed.assign(lane.recent.rbegin(), lane.recent.rend());
      lane.recent.clear();
      lane.recent_sum = 0;
    }
    pull_oldest(lane, lane.recent_sum + power(lane.recent.size()) * future, context);
  }

  /// `later` is the return from the first of the recent visits.
  void pull_oldest(Lane& lane, double later, Context& context) {
    const Visit oldest = lane.summed.back();
    pull(estimates_[oldest.state], oldest.reward + power(lane.summed.size()) * later, context);
    lane.summed.pop_back();
  }

  void settle(Lane& lane, double future, Context& context) {
    const double later = sum_up(lane, future, context);
    while (!lane.summed.empty()) pull_oldest(lane, later, context);
    ++round_;
    for (const Visit& visit : lane.recent) {
      Estimate& estimate = estimates_[visit.state];
      if (first_visit_ && std::exchange(seen_[visit.state], round_) == round_) {
        context.note_error(visit.reward - estimate.value);
      } else {
        pull(estimate, visit.reward, context);
      }
    }
    forget(lane);
  }

  std::int64_t n_ = kLongestReturn;
  bool whole_ = false;
  bool first_visit_ = false;
  std::vector<double> powers_{1};
  /// The last round of updates that met each state.
  std::vector<std::int64_t> seen_;
  std::int64_t round_ = 0;
};

}  // namespace

Made make_learner(const Task& task, const MonteCarlo& method, const Settings& settings) {
  return std::make_unique<Tabular<ReturnRule>>(task, method, settings);
}

Made make_learner(const Task& task, const Td& method, const Settings& settings) {
  if (method.n < 1) refuse("n must be at least 1, not {}", method.n);
  if (method.traces.lambda != 0) {
    if (method.n > 1) refuse("give either n or lambda, not both");
    return std::make_unique<Tabular<TdLambdaRule>>(task, method, settings);
  }
  if (method.n > 1) return std::make_unique<Tabular<ReturnRule>>(task, method, settings);
  return std::make_unique<Tabular<TdRule>>(task, method, settings);
}

}  // namespace bellmanite::learn::detail

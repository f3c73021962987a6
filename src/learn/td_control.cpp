#include <array>

#include "learn/tabular.hpp"
#include "learn/trace_list.hpp"

namespace bellmanite::learn::detail {
namespace {

/// For targets that are noisy even where the environment is not. A whole step toward one bad draw
/// can make a state look so poor that it is never tried again.
constexpr double kCautiousStep = 0.25;

class QRule : public OffPolicyRule<QRule> {
 public:
  QRule(Learner& of, QLearning /*method*/) : OffPolicyRule(of) {}

  [[gnu::always_inline]] void update(Choice taken, double reward, const QRow* next,
                                     Context& context) {
    context.note_error(table.pull(taken, greedy_target(reward, next, context), context));
  }
};

class ExpectedSarsaRule : public OffPolicyRule<ExpectedSarsaRule> {
 public:
  ExpectedSarsaRule(Learner& of, ExpectedSarsa /*method*/) : OffPolicyRule(of) {}

  [[gnu::always_inline]] void update(Choice taken, double reward, const QRow* next,
                                     Context& context) {
    const double future =
        next == nullptr ? 0 : next->value + context.epsilon * (table.mean(*next) - next->value);
    context.note_error(table.pull(taken, reward + context.discount * future, context));
  }
};

/// The table that it acts on is the mean of the two.
class DoubleQRule : public OffPolicyRule<DoubleQRule> {
 public:
  static constexpr double kFirstStep = kCautiousStep;

  DoubleQRule(Learner& of, DoubleQLearning /*method*/)
      : OffPolicyRule(of),
        halves_{QTable(pairs, table.values(), of.context.random),
                QTable(pairs, table.values(), of.context.random)} {}

  void update(Choice taken, double reward, const QRow* next, Context& context) {
    const int side = context.random.below(2);
    QTable& picking = halves_[side];
    QTable& valuing = halves_[1 - side];
    double future = 0;
    if (next != nullptr) {
      future = valuing.cell(picking.pair_of(*picking.row(table.state_of(*next)).greedy)).q;
    }
    const PairIndex pair = table.pair_of(*taken.cell);
    const Choice own = picking.choice(table.state_of(*taken.row), pair);
    context.note_error(picking.pull(own, reward + context.discount * future, context));
    table.set(taken, (own.cell->q + valuing.cell(pair).q) / 2, context.random);
  }

  void shift(double by, Random& random) override {
    table.shift(by, random);
    for (QTable& half : halves_) half.shift(by, random);
  }
  void remask(StateIndex state, Random& random) override {
    TabularRule::remask(state, random);
    for (QTable& half : halves_) half.rescan(half.row(state), random);
  }
  using TabularRule::transfer;
  void transfer(Archive& archive) override {
    table.transfer(archive);
    for (QTable& half : halves_) half.transfer(archive);
  }

 private:
  std::array<QTable, 2> halves_;
};

/// Chooses the next pair before it learns, since that pair is the target. The derived class has
/// update(lane, target, context).
template <typename Derived>
class OnPolicyRule : public TabularRule {
 public:
  static constexpr double kFirstStep = kCautiousStep;
  static constexpr bool kCentres = true;

  [[gnu::always_inline]] void step(auto& lane, double reward, QRow& next, Context& context) {
    const Choice coming = table.choose(next, context);
    terminate(lane, reward + context.discount * coming.cell->q, context);
    lane.taken = coming;
  }
  [[gnu::always_inline]] void truncate(auto& lane, double reward, QRow& next, Context& context) {
    step(lane, reward, next, context);
  }
  [[gnu::always_inline]] void terminate(auto& lane, double reward, Context& context) {
    static_cast<Derived*>(this)->update(lane, reward, context);
  }

 private:
  friend Derived;
  explicit OnPolicyRule(Learner& of) : TabularRule(of) {}
};

class SarsaRule : public OnPolicyRule<SarsaRule> {
 public:
  SarsaRule(Learner& of, const Sarsa& /*method*/) : OnPolicyRule(of) {}

  [[gnu::always_inline]] void begin(Lane& lane, QRow& row, Context& context) {
    lane.taken = table.choose(row, context);
  }
  [[gnu::always_inline]] void update(Lane& lane, double target, Context& context) {
    context.note_error(table.pull(lane.taken, target, context));
  }
};

class SarsaLambdaRule : public OnPolicyRule<SarsaLambdaRule> {
 public:
  struct Lane {
    Choice taken;
    TraceList<Choice> traces;
  };

  SarsaLambdaRule(Learner& of, const Sarsa& method)
      : OnPolicyRule(of), traces_(method.traces), fade_(fading(traces_, of.context.discount)) {}

  void begin(Lane& lane, QRow& row, Context& context) {
    lane.traces.clear();
    lane.taken = table.choose(row, context);
  }
  void update(Lane& lane, double target, Context& context) {
    const double error = context.note_error(target - lane.taken.cell->q);
    lane.traces.spread(lane.taken, context.step_after(lane.taken.cell->visits),
                       traces_.accumulating, fade_, [&](Choice place, double share) {
                         table.set(place, place.cell->q + share * error, context.random);
                       });
  }
  using TabularRule::transfer;
  void transfer(Archive& archive, Lane& lane) {
    lane.traces.transfer(archive, [&](Choice& place) { table.transfer(archive, place); });
  }

 private:
  Traces traces_;
  double fade_;
};

}  // namespace

Made make_learner(const Task& task, const QLearning& method, const Settings& settings) {
  return std::make_unique<Tabular<QRule>>(task, method, settings);
}

Made make_learner(const Task& task, const DoubleQLearning& method, const Settings& settings) {
  return std::make_unique<Tabular<DoubleQRule>>(task, method, settings);
}

Made make_learner(const Task& task, const ExpectedSarsa& method, const Settings& settings) {
  return std::make_unique<Tabular<ExpectedSarsaRule>>(task, method, settings);
}

Made make_learner(const Task& task, const Sarsa& method, const Settings& settings) {
  if (method.traces.lambda == 0)
    return std::make_unique<Tabular<SarsaRule>>(task, method, settings);
  return std::make_unique<Tabular<SarsaLambdaRule>>(task, method, settings);
}

}  // namespace bellmanite::learn::detail

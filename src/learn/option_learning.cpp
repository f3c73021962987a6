#include <algorithm>
#include <limits>

#include "learn/option_set.hpp"
#include "learn/tabular.hpp"

namespace bellmanite::learn::detail {
namespace {

/// Runs each option until it stops. It learns in a table of states by choices, and the first table
/// only serves to move on.
class OptionRule : public TabularRule {
 public:
  struct Lane {
    Choice taken;
    /// Where the running option started, and its discounted rewards and its discount since.
    Choice started;
    double earned = 0;
    double discount = 1;
  };

  template <typename Method>
  OptionRule(Learner& of, const Method& method)
      : TabularRule(of, std::vector<double>(QTable::checked_size(of.problem.pairs))),
        within_(std::is_same_v<Method, IntraOptionQLearning>),
        options_(method.options, method.primitives, pairs),
        offered_(all_offers()),
        values_(offered_, of.initial(QTable::checked_size(offered_), "choices in all states"),
                of.context.random) {}

  void begin(Lane& lane, QRow& row, Context& context) {
    const StateIndex state = table.state_of(row);
    lane = {.taken = {}, .started = values_.choose(values_.row(state), context)};
    lane.taken = table.choice(state, *options_.pair_of(running(lane), state));
  }
  void step(Lane& lane, double reward, QRow& next, Context& context) {
    const StateIndex state = table.state_of(next);
    take_in(lane, reward, state, context);
    const double stopping = options_.stopping(running(lane), state);
    if (stopping == 0 || (stopping < 1 && context.random.uniform() >= stopping)) {
      lane.taken = table.choice(state, *options_.pair_of(running(lane), state));
      return;
    }
    close(lane, values_.row(state).value, context);
    begin(lane, next, context);
  }
  void truncate(Lane& lane, double reward, QRow& next, Context& context) {
    const StateIndex state = table.state_of(next);
    const ActionIndex choice = running(lane);
    take_in(lane, reward, state, context);
    // An option has a value to bootstrap from only where it can start.
    if (options_.stopping(choice, state) == 1 || offered_.available(slot(state, choice))) {
      close(lane, on_arrival(choice, state), context);
    }
  }
  void terminate(Lane& lane, double reward, Context& context) {
    take_in(lane, reward, kEnded, context);
    close(lane, 0, context);
  }

  void remask(StateIndex state, Random& random) override {
    std::vector<std::uint8_t> mask(options_.num_choices());
    options_.offer(state, mask);
    if (offered_.note(state, mask)) values_.rescan(values_.row(state), random);
  }

  void fill(Learned& learned) const override {
    constexpr double kWorst = -std::numeric_limits<double>::infinity();
    learned.option_q = values_.values();
    learned.numbers.assign(pairs.size(), kWorst);
    for (StateIndex state = 0; state < pairs.num_states(); ++state) {
      for (ActionIndex choice = 0; choice < options_.num_choices(); ++choice) {
        double& q = learned.option_q[slot(state, choice)];
        if (pairs.ends_in(state) || !offered_.available(slot(state, choice))) {
          q = kWorst;
        } else {
          double& best = learned.numbers[*options_.pair_of(choice, state)];
          best = std::max(best, q);
        }
      }
    }
  }

  void transfer(Archive& archive) override {
    archive.same(options_.num_choices(), "actions and options");
    Random unused(0);
    for (StateIndex state = 0; archive.reading() && state < pairs.num_states(); ++state) {
      if (!pairs.ends_in(state)) remask(state, unused);
    }
    values_.transfer(archive);
  }
  void transfer(Archive& archive, Lane& lane) {
    values_.transfer(archive, lane.started);
    archive.number(lane.earned);
    archive.number(lane.discount);
  }

 private:
  static constexpr StateIndex kEnded = -1;

  [[nodiscard]] Pairs all_offers() const {
    Pairs offered(pairs.num_states(), options_.num_choices());
    std::vector<std::uint8_t> mask(options_.num_choices());
    for (StateIndex state = 0; state < pairs.num_states(); ++state) {
      if (pairs.ends_in(state)) continue;
      options_.offer(state, mask);
      offered.note(state, mask);
    }
    return offered;
  }
  [[nodiscard]] PairIndex slot(StateIndex state, ActionIndex choice) const {
    return offered_.first(state) + choice;
  }
  [[nodiscard]] ActionIndex running(const Lane& lane) const {
    return static_cast<ActionIndex>(values_.pair_of(*lane.started.cell) - lane.started.row->first);
  }
  /// The value of entering a state under a choice that may stop there.
  double on_arrival(ActionIndex choice, StateIndex state) {
    if (state == kEnded) return 0;
    const double stopping = options_.stopping(choice, state);
    return stopping * values_.row(state).value +
           (1 - stopping) * values_.cell(slot(state, choice)).q;
  }

  void take_in(Lane& lane, double reward, StateIndex next, Context& context) {
    lane.earned += lane.discount * reward;
    lane.discount *= context.discount;
    if (!within_) return;
    const StateIndex state = table.state_of(*lane.taken.row);
    const PairIndex pair = table.pair_of(*lane.taken.cell);
    const auto update = [&](ActionIndex choice) {
      const double error =
          values_.pull(values_.choice(state, slot(state, choice)),
                       reward + context.discount * on_arrival(choice, next), context);
      if (choice == running(lane)) context.note_error(error);
    };
    update(pairs.action(state, pair));
    for (ActionIndex choice = pairs.num_actions(); choice < options_.num_choices(); ++choice) {
      if (options_.pair_of(choice, state) == pair) update(choice);
    }
  }

  void close(const Lane& lane, double future, Context& context) {
    if (within_) return;
    context.note_error(values_.pull(lane.started, lane.earned + lane.discount * future, context));
  }

  /// Whether it learns at each step, or only when an option stops.
  bool within_;
  OptionSet options_;
  Pairs offered_;
  QTable values_;
};

}  // namespace

Made make_learner(const Task& task, const SmdpQLearning& method, const Settings& settings) {
  return std::make_unique<Tabular<OptionRule>>(task, method, settings);
}

Made make_learner(const Task& task, const IntraOptionQLearning& method, const Settings& settings) {
  return std::make_unique<Tabular<OptionRule>>(task, method, settings);
}

}  // namespace bellmanite::learn::detail

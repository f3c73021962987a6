// The methods that learn a model as they go, and plan with it between steps.

#include <algorithm>
#include <limits>

#include "learn/tabular.hpp"

namespace bellmanite::learn::detail {
namespace {

constexpr std::int32_t kNone = -1;
constexpr double kMostPlanningSteps = 1e7;

/// Of many actions with few samples each, the best is mostly the luckiest, and planning would trust
/// it in full. So by default a pair's target is lowered by so many of its standard errors.
constexpr double kDoubt = 3;

double doubt_for(const Settings& settings) { return settings.step_size ? 0 : kDoubt; }

/// How often each pair has led to each state, and for what mean reward. Unlike the last outcome
/// alone, this is right for problems with chance too.
class Experience {
 public:
  struct Outcome {
    /// kNone for a termination.
    StateIndex next;
    /// The position of its pair among the tried ones.
    std::int32_t tried;
    /// The outcome before it of the same pair, and the one before it with the same next state.
    std::int32_t sibling;
    std::int32_t other_source;
    double count;
    double reward;
  };
  struct Tried {
    Choice choice;
    std::int32_t last_outcome;
    double count;
  };

  Experience(QTable& table, const Pairs& pairs)
      : table_(table), position_(pairs.size(), kNone), last_source_(pairs.num_states(), kNone) {}

  /// Returns the pair's position among the tried ones.
  std::int32_t add(Choice choice, StateIndex next, double reward, double count = 1) {
    std::int32_t& position = position_[table_.pair_of(*choice.cell)];
    if (position == kNone) {
      position = static_cast<std::int32_t>(tried.size());
      tried.push_back({choice, kNone, 0});
    }
    Tried& pair = tried[position];
    std::int32_t at = pair.last_outcome;
    while (at != kNone && outcomes[at].next != next) at = outcomes[at].sibling;
    if (at == kNone) {
      if (std::ssize(outcomes) == std::numeric_limits<std::int32_t>::max()) throw std::bad_alloc();
      at = static_cast<std::int32_t>(outcomes.size());
      outcomes.push_back({next, position, std::exchange(pair.last_outcome, at),
                          next == kNone ? kNone : std::exchange(last_source_[next], at), 0, 0});
    }
    pair.count += count;
    outcomes[at].count += count;
    outcomes[at].reward += (reward - outcomes[at].reward) * (count / outcomes[at].count);
    return position;
  }
  std::int32_t add(Choice choice, const QRow* next, double reward) {
    return add(choice, next == nullptr ? kNone : table_.state_of(*next), reward);
  }

  [[nodiscard]] double target(const Outcome& outcome, const Context& context) const {
    return greedy_target(outcome.reward,
                         outcome.next == kNone ? nullptr : &table_.row(outcome.next), context);
  }
  /// Less `doubt` standard errors.
  [[nodiscard]] double expected_target(const Tried& pair, double doubt,
                                       const Context& context) const {
    const Outcome& last = outcomes[pair.last_outcome];
    const double origin = target(last, context);
    double mean = 0;
    double square = 0;
    for (std::int32_t at = last.sibling; at != kNone; at = outcomes[at].sibling) {
      const double above = target(outcomes[at], context) - origin;
      const double part = outcomes[at].count / pair.count * above;
      mean += part;
      square += part * above;
    }
    return origin + mean - doubt * std::sqrt(std::max(square - mean * mean, 0.0) / pair.count);
  }
  /// The same on average, with the distance from the pair's value in place of the deviation.
  [[nodiscard]] double drawn_target(const Tried& pair, double doubt, Context& context) const {
    const Outcome* outcome = &outcomes[pair.last_outcome];
    if (outcome->sibling == kNone) return target(*outcome, context);
    double rest = context.random.uniform() * pair.count;
    while ((rest -= outcome->count) >= 0 && outcome->sibling != kNone) {
      outcome = &outcomes[outcome->sibling];
    }
    const double drawn = target(*outcome, context);
    if (doubt == 0) return drawn;
    return drawn -
           doubt / std::sqrt(pair.count + doubt * doubt) * std::abs(drawn - pair.choice.cell->q);
  }
  [[nodiscard]] std::int32_t last_source(StateIndex state) const { return last_source_[state]; }

  void transfer(Archive& archive) {
    std::vector<Outcome> listed = outcomes;
    archive.length(listed);
    for (Outcome& outcome : listed) {
      Choice choice = archive.reading() ? Choice{} : tried[outcome.tried].choice;
      table_.transfer(archive, choice);
      archive.integer(outcome.next, kNone, std::ssize(last_source_));
      archive.number(outcome.count);
      archive.number(outcome.reward);
      Archive::require(outcome.count > 0);
      if (archive.reading()) add(choice, outcome.next, outcome.reward, outcome.count);
    }
  }

  std::vector<Tried> tried;
  std::vector<Outcome> outcomes;

 private:
  QTable& table_;
  std::vector<std::int32_t> position_;
  std::vector<std::int32_t> last_source_;
};

class DynaRule : public OffPolicyRule<DynaRule> {
 public:
  DynaRule(Learner& of, DynaQ method)
      : OffPolicyRule(of), experience_(table, pairs), planning_steps_(method.planning_steps) {
    check_between("planning_steps", static_cast<double>(planning_steps_), 0, kMostPlanningSteps);
  }

  void update(Choice taken, double reward, const QRow* next, Context& shared) {
    Context context = shared;
    context.note_error(table.pull(taken, greedy_target(reward, next, context), context));
    experience_.add(taken, next, reward);
    const auto count = static_cast<std::int32_t>(experience_.tried.size());
    for (std::int64_t step = 0; step < planning_steps_; ++step) {
      const Experience::Tried& pair = experience_.tried[context.random.below(count)];
      table.pull(pair.choice, experience_.drawn_target(pair, doubt_, context), context);
    }
    learner.planning_updates += planning_steps_;
    shared = context;
  }

  using TabularRule::transfer;
  void transfer(Archive& archive) override {
    table.transfer(archive);
    experience_.transfer(archive);
  }

 private:
  Experience experience_;
  std::int64_t planning_steps_;
  double doubt_ = doubt_for(learner.settings);
};

/// A heap of numbered items whose priorities can rise in place, which std::priority_queue's cannot.
/// Ties go to the lower number, so the order does not depend on the heap's history.
class Agenda {
 public:
  /// Queues the item once its priority is over the threshold.
  void raise(std::int32_t item, double by, double threshold) {
    if (item >= std::ssize(priorities_)) {
      priorities_.resize(item + 1);
      places_.resize(item + 1, kNone);
    }
    priorities_[item] += by;
    if (places_[item] == kNone) {
      if (!(priorities_[item] > threshold)) return;
      places_[item] = static_cast<std::int32_t>(heap_.size());
      heap_.push_back(item);
    }
    std::int64_t at = places_[item];
    for (; at > 0 && before(item, heap_[(at - 1) / 2]); at = (at - 1) / 2) {
      put(heap_[(at - 1) / 2], at);
    }
    put(item, at);
  }

  std::int32_t pop() {
    const std::int32_t top = heap_.front();
    const std::int32_t last = heap_.back();
    heap_.pop_back();
    std::int64_t at = 0;
    for (std::int64_t child = 1; child < std::ssize(heap_); child = 2 * at + 1) {
      if (child + 1 < std::ssize(heap_) && before(heap_[child + 1], heap_[child])) ++child;
      if (!before(heap_[child], last)) break;
      put(heap_[child], at);
      at = child;
    }
    if (!heap_.empty()) put(last, at);
    places_[top] = kNone;
    priorities_[top] = 0;
    return top;
  }

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] double priority(std::int32_t item) const {
    return item < std::ssize(priorities_) ? priorities_[item] : 0;
  }

 private:
  [[nodiscard]] bool before(std::int32_t one, std::int32_t other) const {
    return priorities_[one] > priorities_[other] ||
           (priorities_[one] == priorities_[other] && one < other);
  }
  void put(std::int32_t item, std::int64_t at) {
    heap_[at] = item;
    places_[item] = static_cast<std::int32_t>(at);
  }

  std::vector<double> priorities_;
  std::vector<std::int32_t> places_;
  std::vector<std::int32_t> heap_;
};

/// A pair's priority bounds how far its target has moved since its last backup.
class SweepingRule : public OffPolicyRule<SweepingRule> {
 public:
  /// Its steps are whole, so it needs no help to build up a level.
  static constexpr bool kCentres = false;

  SweepingRule(Learner& of, PrioritizedSweeping method)
      : OffPolicyRule(of), experience_(table, pairs), method_(method) {
    check_between("planning_steps", static_cast<double>(method.planning_steps), 0,
                  kMostPlanningSteps);
    check_between("threshold", method.threshold, 0, std::numeric_limits<double>::infinity());
  }

  [[nodiscard]] static double patience(double /*horizon*/) {
    return std::numeric_limits<double>::infinity();
  }

  void update(Choice taken, double reward, const QRow* next, Context& context) {
    context.note_error(greedy_target(reward, next, context) - taken.cell->q);
    back_up(experience_.add(taken, next, reward), context);
    for (std::int64_t step = 0; step < method_.planning_steps && !agenda_.empty(); ++step) {
      back_up(agenda_.pop(), context);
      ++learner.planning_updates;
    }
  }

  using TabularRule::transfer;
  void transfer(Archive& archive) override {
    table.transfer(archive);
    experience_.transfer(archive);
    for (std::int32_t item = 0; item < std::ssize(experience_.tried); ++item) {
      double priority = agenda_.priority(item);
      archive.number(priority);
      if (archive.reading()) agenda_.raise(item, priority, method_.threshold);
    }
  }

 private:
  void back_up(std::int32_t item, Context& context) {
    const Experience::Tried& pair = experience_.tried[item];
    const QRow& row = *pair.choice.row;
    const double before = row.value;
    table.pull(pair.choice, experience_.expected_target(pair, doubt_, context), context);
    const double moved = context.discount * std::abs(row.value - before);
    if (moved == 0) return;
    for (std::int32_t at = experience_.last_source(table.state_of(row)); at != kNone;) {
      const Experience::Outcome& source = experience_.outcomes[at];
      agenda_.raise(source.tried, moved * source.count / experience_.tried[source.tried].count,
                    method_.threshold);
      at = source.other_source;
    }
  }

  Experience experience_;
  Agenda agenda_;
  PrioritizedSweeping method_;
  double doubt_ = doubt_for(learner.settings);
};

}  // namespace

Made make_learner(const Task& task, const DynaQ& method, const Settings& settings) {
  return std::make_unique<Tabular<DynaRule>>(task, method, settings);
}

Made make_learner(const Task& task, const PrioritizedSweeping& method, const Settings& settings) {
  return std::make_unique<Tabular<SweepingRule>>(task, method, settings);
}

}  // namespace bellmanite::learn::detail

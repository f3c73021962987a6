#pragma once

// The loop that all tabular methods share. A method is a Rule, which derives from TabularRule and
// has a Lane for what it remembers of one episode, with the pair to take next as its `taken`:
//
//     void begin(lane, row, context)             chooses the first pair
//     void step(lane, reward, row, context)      learns, and chooses the next
//     void truncate(lane, reward, row, context)  learns for the last time
//     void terminate(lane, reward, context)      the same, with no future

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "learn/explorer.hpp"
#include "learn/learner.hpp"
#include "learn/q_table.hpp"

namespace bellmanite::learn::detail {

/// What most rules have no need to change.
class TabularRule {
 public:
  struct Lane {
    Choice taken;
  };

  explicit TabularRule(Learner& of)
      : TabularRule(of, of.initial(QTable::checked_size(of.problem.pairs), "state-action pairs")) {}
  TabularRule(Learner& of, std::span<const double> initial)
      : learner(of), pairs(of.problem.pairs), table(pairs, initial, of.context.random) {}
  virtual ~TabularRule() = default;

  /// The default step size is 1 / (1 / kFirstStep + visits / H).
  static constexpr double kFirstStep = 1;
  /// That H, given the problem's horizon. An error shrinks
  /// as visits^(-H / the backups that span the horizon), and noise grows with H.
  [[nodiscard]] static double patience(double horizon) { return 2 * horizon; }
  /// Whether it can learn from any actions, so that an Explorer may pick them.
  static constexpr bool kOffPolicy = false;
  /// Whether its values may be centred, by `shift`.
  static constexpr bool kCentres = false;
  virtual void shift(double by, Random& random) { table.shift(by, random); }
  /// The state has a new mask.
  virtual void remask(StateIndex state, Random& random) { table.rescan(table.row(state), random); }
  virtual void fill(Learned& learned) const { learned.numbers = table.values(); }
  virtual void transfer(Archive& archive) { table.transfer(archive); }
  void transfer(Archive& /*archive*/, Lane& /*lane*/) {}

  Learner& learner;
  const Pairs& pairs;
  QTable table;
};

template <typename Rule>
class Tabular final : public Learner {
 public:
  template <typename Method>
  Tabular(const Task& task, const Method& method, const Settings& given)
      : Learner(task, given),
        rule_(*this, method),
        lanes_(problem.environment->spaces().copies),
        model_(problem.pairs.simulator()),
        driver_(*this) {
    if (settings.step_size) {
      check_between("step_size", std::max(settings.step_size->start, settings.step_size->end), 0,
                    1);
    }
    if (model_ != nullptr) link_to_model();
    if (Rule::kOffPolicy && !settings.epsilon) {
      explorer_.emplace(problem.pairs, lanes_.size(), context.random);
    }
  }

  void set_default_pace(std::int64_t steps) override {
    constexpr double kExploringVisits = 50;
    const auto elapsed = static_cast<double>(steps);
    const double visits = elapsed / static_cast<double>(problem.pairs.size());
    // However few the pairs, chance alone takes long to get through a chain of them.
    const double opening = 1 / (1 + std::pow(elapsed / kExploringSteps, 2));
    context.set_epsilon(std::max(1 / std::sqrt(1 + visits / kExploringVisits), opening));
    const double ending = static_cast<double>(tally.terminations + 1) / (elapsed + 100);
    const double horizon = 1 / (1 - context.discount * (1 - ending));
    double patience = rule_.patience(horizon);
    if (is_centring(steps)) {
      centre(steps);
      // What is left to learn spreads as fast as the chain mixes. That is unknown, so H keeps
      // rising.
      if (!certain_) patience = std::min(patience, 2 * std::cbrt(1 + visits));
    } else {
      context.errors = 0;
      centred_at_ = steps;
    }
    context.step_size = Rule::kFirstStep;
    if (!problem.policy && !certain_ && std::isfinite(patience)) {
      context.step_size = std::min(Rule::kFirstStep, step_against_bias(horizon));
    }
    context.slowing = context.step_size / patience;
  }

  void run(Limits limits) override {
    if (explorer_) context.explore_below = 0;
    if (model_ == nullptr) {
      driver_.run(limits, *this);
    } else if (explorer_) {
      certain_ ? run_model<true, Rule::kOffPolicy>(limits)
               : run_model<false, Rule::kOffPolicy>(limits);
    } else {
      certain_ ? run_model<true, false>(limits) : run_model<false, false>(limits);
    }
  }

  void pause() override { driver_.pause(); }
  [[nodiscard]] bool diverged(bool /*thoroughly*/) const override {
    return !std::isfinite(context.squared_errors);
  }
  [[nodiscard]] Learned snapshot() const override {
    Learned learned = problem;
    rule_.fill(learned);
    return learned;
  }

  void transfer(Archive& archive) override {
    rule_.transfer(archive);
    transfer_episode(archive);
    // A checkpoint may end here, and then these start afresh.
    if (archive.reading()) centred_at_ = tally.steps;
    if (archive.exhausted()) return;
    archive.integer(centred_at_, 0, tally.steps + 1);
    archive.number(context.errors);
    if (explorer_) explorer_->transfer(archive);
  }

  // For the Driver.
  ActionIndex begin(std::size_t copy, const Observation& observation) {
    rule_.begin(lanes_[copy], see(observation), context);
    return next_action(copy);
  }
  ActionIndex step(std::size_t copy, double reward, const Observation& observation) {
    rule_.step(lanes_[copy], reward, see(observation), context);
    return next_action(copy);
  }
  void truncate(std::size_t copy, double reward, const Observation& observation) {
    rule_.truncate(lanes_[copy], reward, see(observation), context);
  }
  void terminate(std::size_t copy, double reward) {
    rule_.terminate(lanes_[copy], reward, context);
  }

 private:
  static constexpr double kExploringSteps = 1e5;

  void transfer_episode(Archive& archive) {
    if (model_ == nullptr) {
      if (!driver_.transfer(archive)) return;
    } else {
      archive.number(episode_.earned);
      archive.count(episode_.length);
      if (episode_.length == 0) return;
    }
    rule_.table.transfer(archive, lanes_[0].taken);
    Archive::require(rule_.table.available(*lanes_[0].taken.cell));
    rule_.transfer(archive, lanes_[0]);
  }

  /// Only where episodes never terminate, and only under the defaults, since it would undo the
  /// optimism that other settings may rely on.
  [[nodiscard]] bool is_centring(std::int64_t steps) const {
    if (!Rule::kCentres || settings.step_size || settings.epsilon || !settings.initial.empty()) {
      return false;
    }
    return context.discount < 1 && tally.terminations == 0 &&
           (model_ != nullptr ? endless_ : static_cast<double>(steps) >= kExploringSteps);
  }

  /// Most of each value is a level that all share. Updates take many horizons to build it up, and
  /// meanwhile rank actions by how often they were taken. Adding c to all values takes
  /// (1 - discount) c off each TD error, so their mean tells what is missing. Half of it is added.
  void centre(std::int64_t steps) {
    const std::int64_t since = steps - centred_at_;
    if (since < std::max<std::int64_t>({1000, problem.pairs.size(), steps / 32})) return;
    const double mean_error = std::exchange(context.errors, 0) / static_cast<double>(since);
    rule_.shift(mean_error / (1 - context.discount) / 2, context.random);
    centred_at_ = steps;
  }

  /// The best of many noisy estimates is too high. Where the discount bounds the horizon, it wears
  /// that off, and values need large steps to build up. Where terminations do, actions that put
  /// them off gather the excess. So the step falls with the actions and the terminations' share.
  [[nodiscard]] double step_against_bias(double horizon) const {
    if (tally.terminations == 0 && context.discount < 1) return 1;
    const double by_terminations = 1 - (1 - context.discount) * horizon;
    const double actions = static_cast<double>(problem.pairs.size()) / problem.pairs.num_states();
    return 1 / std::max(1.0, 2 * actions * by_terminations);
  }

  QRow& see(const Observation& observation) {
    problem.pairs.check(observation.state);
    if (problem.pairs.note(observation.state, observation.mask)) {
      rule_.remask(observation.state, context.random);
      if (explorer_) explorer_->remask(observation.state, context.random);
    }
    return rule_.table.row(observation.state);
  }
  ActionIndex next_action(std::size_t copy) {
    Choice& choice = lanes_[copy].taken;
    if (Rule::kOffPolicy && explorer_) explorer_->steer(copy, rule_.table, choice, context);
    return static_cast<ActionIndex>(rule_.table.pair_of(*choice.cell) - choice.row->first);
  }

  void link_to_model() {
    limit_ = episode_limit(*model_, settings.episodes);
    certain_ = model_->model().transitions.longest_row == 1;
    for (StateIndex state = 0; state < problem.pairs.num_states(); ++state) {
      endless_ = endless_ && !problem.pairs.ends_in(state);
    }
    for (PairIndex pair = 0; pair < problem.pairs.size(); ++pair) {
      const std::span<const AliasColumn> columns = model_->tables().columns(pair);
      QCell& cell = rule_.table.cell(pair);
      if (certain_) {
        const auto [next, reward] = columns[0].pick(0);
        cell.certain = {&rule_.table.row(next), problem.sign() * reward};
      } else {
        cell.uncertain = {columns.data(), columns.size()};
      }
    }
  }

  /// An episode is under way if it has a length.
  template <bool kCertain, bool kSteered>
  [[gnu::noinline]] void run_model(Limits limits) {
    Context local = context;
    typename Rule::Lane lane = std::move(lanes_[0]);
    Episode episode = episode_;
    QRow* const rows = &rule_.table.row(0);
    const double sign = problem.sign();
    const std::uint64_t width = model_->tables().width();
    while (!limits.reached(tally)) {
      if (episode.length == 0) {
        const bool anywhere = settings.episodes.exploring_starts;
        rule_.begin(lane, rows[model_->first_state(anywhere, local.random)], local);
      }
      const std::int64_t until_cut = std::max<std::int64_t>(limit_ - episode.length, 1);
      const std::int64_t allowed = std::min(limits.steps - tally.steps, until_cut);
      std::int64_t left = allowed;
      QRow* next = nullptr;
      double reward = 0;
      while (true) {
        if constexpr (kSteered) explorer_->steer(0, rule_.table, lane.taken, local);
        if constexpr (kCertain) {
          next = lane.taken.cell->certain.next;
          reward = lane.taken.cell->certain.reward;
        } else {
          // With one width for all, the column is drawn before the pair is known.
          const std::uint64_t bits = local.random.bits();
          SplitBits split(bits, width);
          if (width == 0) [[unlikely]] {
            split = {bits, lane.taken.cell->uncertain.count};
          }
          const Sample sample = lane.taken.cell->uncertain.columns[split.index].pick(split.rest);
          next = rows + sample.next_state;
          reward = sign * sample.reward;
        }
        episode.earned += reward;
        if (--left == 0 || next->count == 0) [[unlikely]] {
          break;
        }
        rule_.step(lane, reward, *next, local);
      }
      episode.length += allowed - left;
      tally.steps += allowed - left;
      if (next->count == 0) {
        rule_.terminate(lane, reward, local);
      } else if (allowed == until_cut) {
        rule_.truncate(lane, reward, *next, local);
      } else {
        rule_.step(lane, reward, *next, local);
        break;
      }
      tally.close(episode, next->count == 0);
      episode = {};
    }
    episode_ = episode;
    lanes_[0] = std::move(lane);
    context = local;
  }

  Rule rule_;
  std::vector<typename Rule::Lane> lanes_;
  const ModelSimulator* model_;
  Driver driver_;
  std::optional<Explorer> explorer_;
  std::int64_t centred_at_ = 0;
  // For a model, which needs no Driver.
  Episode episode_;
  std::int64_t limit_ = kNoLimit;
  bool certain_ = false;
  bool endless_ = true;
};

/// A rule that learns from one step at a time, and acts on what it has just learned. The derived
/// class has update(taken, reward, next, context), where `next` is null after a termination.
template <typename Derived>
class OffPolicyRule : public TabularRule {
 public:
  static constexpr bool kOffPolicy = true;
  static constexpr bool kCentres = true;

  [[gnu::always_inline]] void begin(Lane& lane, QRow& row, Context& context) {
    lane.taken = table.choose(row, context);
  }
  [[gnu::always_inline]] void step(Lane& lane, double reward, QRow& next, Context& context) {
    truncate(lane, reward, next, context);
    begin(lane, next, context);
  }
  [[gnu::always_inline]] void truncate(Lane& lane, double reward, QRow& next, Context& context) {
    static_cast<Derived*>(this)->update(lane.taken, reward, &next, context);
  }
  [[gnu::always_inline]] void terminate(Lane& lane, double reward, Context& context) {
    static_cast<Derived*>(this)->update(lane.taken, reward, nullptr, context);
  }

 private:
  friend Derived;
  explicit OffPolicyRule(Learner& of) : TabularRule(of) {}
};

/// r + discount V(s'), where `next` may be null.
[[gnu::always_inline]] inline double greedy_target(double reward, const QRow* next,
                                                   const Context& context) {
  return next == nullptr ? reward : reward + context.discount * next->value;
}

}  // namespace bellmanite::learn::detail

// Running a policy on a structured model, for its value and for the edges that it meets.

#include "analysis/episodes.hpp"
#include "base/refuse.hpp"
#include "bellmanite/structured.hpp"
#include "model/model.hpp"
#include "structured/criterion.hpp"
#include "structured/memory.hpp"
#include "structured/walker.hpp"

namespace bellmanite::detail::structured {
namespace {

class Start {
 public:
  Start(const Structure& structure, std::span<const double> probabilities)
      : num_states_(structure.num_states()) {
    if (probabilities.empty()) {
      if (structure.start) add(*structure.start, 1);
      return;
    }
    if (std::ssize(probabilities) != num_states_) {
      refuse("there are {} start probabilities for {} states", probabilities.size(), num_states_);
    }
    for (StateIndex state = 0; state < num_states_; ++state) {
      const double probability = probabilities[state];
      if (!(probability >= 0))
        refuse("{}: start probability is {}", structure.place(state), probability);
      if (probability > 0) add(state, probability);
    }
    const double sum = sums_.empty() ? 0 : sums_.back();
    if (!(std::abs(sum - 1) <= kSumTolerance)) refuse("start probabilities sum to {}", sum);
  }

  StateIndex operator()(RandomStream& random) const {
    if (states_.empty()) return random.below(num_states_);
    const double chance = random.uniform() * sums_.back();
    return states_[std::upper_bound(sums_.begin(), sums_.end() - 1, chance) - sums_.begin()];
  }

 private:
  void add(StateIndex state, double probability) {
    states_.push_back(state);
    sums_.push_back(probability + (sums_.empty() ? 0 : sums_.back()));
  }

  StateIndex num_states_;
  std::vector<StateIndex> states_;
  std::vector<double> sums_;
};

/// A Process.
class PolicyRun {
 public:
  using State = StateIndex;

  PolicyRun(const Structure& structure, const DeterministicPolicy& policy,
            const Criterion& criterion, const SimulationOptions& options, Team& team)
      : policy_(policy),
        criterion_(criterion),
        finite_(std::get_if<FiniteHorizon>(&criterion)),
        discount_(checked_discount(structure, criterion, &policy, options.reward)),
        block_(std::ssize(policy) == structure.num_states() ? 0 : structure.num_states()),
        start_(structure, options.start),
        tables_(tables_if_they_fit(structure, 0, team)),
        walker_(structure, *tables_) {}

  State start(RandomStream& random) const { return start_(random); }
  [[nodiscard]] std::optional<double> ending(State state, std::int64_t step) const {
    if (finite_ == nullptr || step < finite_->horizon) return std::nullopt;
    return finite_->terminal_values.empty() ? 0 : finite_->terminal_values[state];
  }
  [[nodiscard]] ActionIndex action(State state, std::int64_t step) const {
    return policy_[step * block_ + state];
  }
  Move move(State& state, std::int64_t step, RandomStream& random) const {
    const ActionIndex chosen = action(state, step);
    return {chosen, walker_.step(state, chosen, random, [](auto...) {}), discount_};
  }
  [[nodiscard]] static std::int64_t position(State state) { return state; }

  [[nodiscard]] const Walker& walker() const { return walker_; }

  [[nodiscard]] Scoring scoring() const {
    if (std::holds_alternative<Average>(criterion_)) return {.kind = Scoring::Kind::kAverage};
    if (finite_ != nullptr) return {.horizon = finite_->horizon};
    Interval rewards;
    for (const StageTable& table : tables_->stages) {
      // Nothing is known of the rewards of a rule that has no table.
      if (!table.is_stored()) return {};
      rewards = {rewards.low + table.facts.rewards.low, rewards.high + table.facts.rewards.high};
    }
    return {.rest = discounted_range(rewards, discount_)};
  }

 private:
  const DeterministicPolicy& policy_;
  const Criterion& criterion_;
  const FiniteHorizon* finite_;
  double discount_;
  std::int64_t block_;
  Start start_;
  std::shared_ptr<const Tables> tables_;
  Walker walker_;
};

/// Weighs the steps in which each variable is at either end of its domain.
class EdgeCount {
 public:
  EdgeCount() = default;
  explicit EdgeCount(const Structure& structure)
      : structure_(&structure), weights_at_(2 * structure.variables.size()) {}

  void see(const Axes& axes, std::int64_t index) {
    for (const auto& [version, size, stride] : axes.list()) {
      const std::int64_t position = index / stride % size;
      const std::uint64_t bit = std::uint64_t{1} << structure_->variable_of[version];
      seen_[0] |= position == 0 ? bit : 0;
      seen_[1] |= position == size - 1 ? bit : 0;
    }
  }
  void end_step(bool counts, double discount) {
    const Weight weight{counts ? 1.0 : 0.0, discount};
    for (std::size_t i = 0; i < weights_at_.size(); ++i) {
      if ((seen_[i % 2] >> (i / 2) & 1) != 0) weights_at_[i] += weight;
    }
    total_ += weight;
    seen_ = {};
  }
  void operator+=(const EdgeCount& other) {
    for (std::size_t i = 0; i < weights_at_.size(); ++i) weights_at_[i] += other.weights_at_[i];
    total_ += other.total_;
  }

  [[nodiscard]] Edges shares() const {
    Edges found{.steps = static_cast<std::int64_t>(total_.counted)};
    for (std::size_t i = 0; i < weights_at_.size(); ++i) {
      const double share = std::max(weights_at_[i].counted / std::max(1.0, total_.counted),
                                    weights_at_[i].discounted / std::max(1.0, total_.discounted));
      (i % 2 == 0 ? found.at_lowest : found.at_highest).push_back(share);
    }
    return found;
  }

 private:
  struct Weight {
    double counted = 0;
    double discounted = 0;

    void operator+=(const Weight& other) {
      counted += other.counted;
      discounted += other.discounted;
    }
  };

  const Structure* structure_ = nullptr;
  std::array<std::uint64_t, 2> seen_{};
  std::vector<Weight> weights_at_;
  Weight total_;
};

}  // namespace
}  // namespace bellmanite::detail::structured

namespace bellmanite {

using namespace detail;
using namespace detail::structured;

Simulation simulate(const StructuredModel& model, const DeterministicPolicy& policy,
                    const Criterion& criterion, const SimulationOptions& options) {
  const SolveOptions watching{.progress = options.progress};
  Monitor monitor(watching);
  Team team(options.threads, &monitor);
  const PolicyRun run(model.structure(), policy, criterion, options, team);
  return run_episodes(run, run.scoring(), options, team, monitor);
}

Edges edges(const StructuredModel& model, const DeterministicPolicy& policy,
            const Criterion& criterion, const SimulationOptions& options) {
  constexpr std::int64_t kSteps = 1500;
  if (options.episodes < 1 || options.steps.value_or(1) < 1) {
    refuse("episodes and steps must be 1 or more");
  }
  const SolveOptions watching{.progress = options.progress};
  Monitor monitor(watching);
  Team team(options.threads, &monitor);
  const Structure& structure = model.structure();
  const PolicyRun run(structure, policy, criterion, options, team);
  const std::optional<std::int64_t> horizon = run.scoring().horizon;
  const std::int64_t steps = horizon ? std::min(*horizon, options.steps.value_or(*horizon))
                                     : options.steps.value_or(kSteps);
  const std::int64_t first_counted = horizon ? 0 : steps / 3;
  const double discount = discount_of(criterion);
  const bool has_start = structure.start || !options.start.empty();
  const std::uint64_t key = RandomStream(options.seed).bits();
  const std::thread::id caller = std::this_thread::get_id();
  const auto count_in = [&](std::int64_t begin, std::int64_t end) {
    EdgeCount count(structure);
    for (std::int64_t episode = begin; episode < end; ++episode) {
      RandomStream random(RandomStream(key + static_cast<std::uint64_t>(episode)).bits());
      StateIndex state = run.start(random);
      double weight = discount < 1 && has_start ? 1 : 0;
      for (std::int64_t step = 0; step < steps; ++step) {
        if (std::this_thread::get_id() == caller) monitor.count_work(100);
        const ActionIndex action = run.action(state, step);
        count.see(structure.states, state);
        count.see(structure.actions, action);
        run.walker().step(state, action, random, [&](std::size_t stage, std::int32_t column) {
          count.see(structure.stages[stage].columns, column);
        });
        count.end_step(step >= first_counted, std::exchange(weight, weight * discount));
      }
    }
    return count;
  };
  return team.sum(options.episodes, 1 + options.episodes / 1024, count_in).shares();
}

}  // namespace bellmanite

// The processes that a model's table makes under a policy.

#include "bellmanite/simulation.hpp"

#include <map>

#include "analysis/chain.hpp"
#include "analysis/episodes.hpp"
#include "base/refuse.hpp"
#include "model/derived.hpp"
#include "model/sampler.hpp"
#include "model/selection.hpp"
#include "solvers/stages.hpp"

namespace bellmanite {
namespace detail {
namespace {

/// Tables for these pairs alone, by their position in the list, which ascends.
AliasTables tables_for(const Model& model, const Reward& reward, std::span<const PairIndex> pairs,
                       const std::vector<double>& start, Team& team) {
  Model part;
  part.states = model.states;
  part.start = start;
  part.first_pair = Buffer<PairIndex>(model.first_pair.size());
  for (std::int64_t state = 0, count = 0; state <= model.num_states(); ++state) {
    while (count < std::ssize(pairs) && pairs[count] < model.first_pair[state]) ++count;
    part.first_pair[state] = count;
  }
  select_rows(model.transitions, pairs, team, part.transitions);
  Reward paid;
  paid.expected = Buffer<double>(std::ssize(pairs));
  std::ranges::transform(pairs, paid.expected.begin(),
                         [&](PairIndex p) { return reward.expected[p]; });
  if (!reward.by_branch.empty()) {
    part.branch_starts = Buffer<std::int64_t>(std::ssize(pairs));
    paid.by_branch = Buffer<double>(part.transitions.num_entries);
    for (std::int64_t i = 0, count = 0; i < std::ssize(pairs); ++i) {
      const std::int32_t length = part.transitions.row(i).length;
      std::copy_n(&reward.by_branch[model.branch_starts[pairs[i]]], length, &paid.by_branch[count]);
      part.branch_starts[i] = std::exchange(count, count + length);
    }
  }
  AliasTables tables(part, paid, team);
  model.transitions.confirm_rows(pairs, team);
  return tables;
}

bool is_reach(const Course& course) {
  return std::holds_alternative<Reach>(course.problem.criterion);
}

/// Without a horizon. What each state does is worked out beforehand.
class SteadyProcess {
 public:
  using State = StateIndex;

  SteadyProcess(const Course& course, const Chain& chain, const SimulationOptions& options,
                Team& team)
      : course_(course),
        reward_(course.model().reward(options.reward)),
        tables_(tables_for(course.model(), reward_, chain.pairs, course.start, team)),
        places_(course.start.size()) {
    const Model& model = course.model();
    const PolicyView policy = course.policy();
    choices_.reserve(chain.pairs.size());
    for (StateIndex state = 0; state < model.num_states(); ++state) {
      if (chain.component_of(state) < 0 || course.ends_in(state)) continue;
      Place& place = places_[state] = {.first = std::ssize(choices_)};
      double sum = 0;
      policy.for_each(state, [&](PairIndex pair, double weight) {
        check_available(model, state, pair, reward_.expected);
        choices_.push_back({sum += weight, course.kept(pair), course.duration(pair),
                            model.action_at(state, pair - model.first_pair[state])});
        ++place.count;
      });
    }
    for (StateIndex component = 0; component < chain.num_components(); ++component) {
      const std::span<const StateIndex> members = chain.members(component);
      // Whoever sets a number of steps wants to see them, unless nothing moves any more.
      if (!chain.closed(component) || (options.steps && members.size() > 1)) continue;
      const std::optional<double> worth = worth_of_staying(members, chain, options);
      if (!worth) continue;
      for (const StateIndex state : members) places_[state] = {.ending = *worth};
    }
  }

  [[nodiscard]] Scoring scoring() const {
    if (is_reach(course_)) return {.kind = Scoring::Kind::kProbability, .rest = {0, 1}};
    if (is_average()) return {.kind = Scoring::Kind::kAverage};
    Interval rest =
        discounted_range({reward_.facts.low, reward_.facts.high}, course_.timing.discount);
    if (!course_.stops.empty()) (missing() < 0 ? rest.low : rest.high) = missing();
    return {.rest = rest};
  }

  State start(RandomStream& random) const { return tables_.start(random.bits()); }
  [[nodiscard]] static std::int64_t position(State state) { return state; }

  [[nodiscard]] std::optional<double> ending(State state, std::int64_t /*step*/) const {
    return places_[state].count == 0 ? std::optional(places_[state].ending) : std::nullopt;
  }

  Move move(State& state, std::int64_t /*step*/, RandomStream& random) const {
    const Place& place = places_[state];
    const Choice* choice = &choices_[place.first];
    if (place.count > 1) {
      const Choice* last = choice + place.count - 1;
      choice = std::ranges::upper_bound(choice, last, random.uniform() * last->cumulative, {},
                                        &Choice::cumulative);
    }
    const Sample sample = tables_.outcome(choice - choices_.data(), random.bits());
    state = sample.next_state;
    const double share = course_.timing.discounts_rewards ? choice->discount : 1;
    return {choice->action, share * sample.reward, choice->discount, choice->duration};
  }

 private:
  struct Place {
    std::int64_t first = 0;
    /// 0 where an episode ends.
    std::int32_t count = 0;
    double ending = 0;
  };
  struct Choice {
    double cumulative;
    double discount;
    double duration;
    ActionIndex action;
  };

  [[nodiscard]] bool is_average() const {
    return std::holds_alternative<Average>(course_.problem.criterion);
  }
  /// What Total gives for missing its `until`.
  [[nodiscard]] double missing() const {
    return reward_.facts.low < 0 && reward_.facts.high <= 0 ? -kInfinity : kInfinity;
  }

  /// For states that are never left, unless that has to be simulated.
  [[nodiscard]] std::optional<double> worth_of_staying(std::span<const StateIndex> members,
                                                       const Chain& chain,
                                                       const SimulationOptions& options) const {
    const bool arrived = !course_.stops.empty() && course_.stops[members[0]] == kTarget;
    if (is_reach(course_)) return arrived ? 1 : 0;
    if (!course_.stops.empty()) return arrived ? 0 : missing();
    Interval paid;
    for (const StateIndex state : members) {
      for (const PairIndex pair :
           std::span(chain.pairs).subspan(places_[state].first, places_[state].count)) {
        paid = {std::min(paid.low, reward_.expected[pair]),
                std::max(paid.high, reward_.expected[pair])};
      }
    }
    if (paid.magnitude() == 0) return 0;
    const auto discounts = [&](StateIndex state) { return chain.lost(state) > 0; };
    if (is_average() || options.steps || std::ranges::any_of(members, discounts))
      return std::nullopt;
    if (paid.low < 0 && paid.high > 0) {
      refuse(
          "{}: from here the policy gains and loses for ever, so an episode has no total; simulate "
          "the average, or limit the steps",
          course_.model().place(members[0]));
    }
    return paid.low < 0 ? -kInfinity : kInfinity;
  }

  const Course& course_;
  const Reward& reward_;
  AliasTables tables_;
  std::vector<Place> places_;
  /// One for each pair of the tables.
  std::vector<Choice> choices_;
};

/// Over a horizon, where the policy and even the model may change at every step.
class StagedProcess {
 public:
  using State = StateIndex;

  StagedProcess(const Course& course, const SimulationOptions& options, Team& team)
      : course_(course), finite_(std::get_if<FiniteHorizon>(&course.problem.criterion)) {
    const Model& solved = course.problem.mdp.model();
    start_ = &samplers_[&solved];
    start_->slots.resize(solved.num_pairs());
    for (std::int64_t step = 0; step < *course.horizon; ++step) {
      const Model& model = course.model(step);
      Sampling& sampling = samplers_[&model];
      sampling.slots.resize(model.num_pairs());
      std::span<const double> rewards = rewards_at(course.problem, step);
      const Stage& stage =
          stages_.emplace_back(Stage{model, course.policy(step), rewards, sampling});
      team.count_work(1);
      if (course.repeats(step) && rewards.empty()) continue;
      if (rewards.empty()) rewards = model.reward(options.reward).expected;
      for (StateIndex state = 0; state < model.num_states(); ++state) {
        team.count_work(1 + model.num_pairs(state));
        if (course.ends_in(state, step)) continue;
        stage.policy.for_each(state, [&](PairIndex pair, double /*weight*/) {
          check_available(model, state, pair, rewards);
          sampling.slots[pair] = 1;
        });
      }
    }
    for (auto& [model, sampling] : samplers_) {
      std::vector<PairIndex> pairs;
      for (PairIndex pair = 0; pair < model->num_pairs(); ++pair) {
        if (std::exchange(sampling.slots[pair], std::ssize(pairs)) != 0) pairs.push_back(pair);
      }
      const bool own_rewards = finite_ != nullptr && !finite_->rewards.empty();
      sampling.tables.emplace(tables_for(*model, model->reward(own_rewards ? "" : options.reward),
                                         pairs, course.start, team));
    }
  }

  [[nodiscard]] Scoring scoring() const {
    if (finite_ != nullptr) return {.horizon = course_.horizon};
    return {Scoring::Kind::kProbability, course_.horizon, {0, 1}};
  }

  State start(RandomStream& random) const { return start_->tables->start(random.bits()); }
  [[nodiscard]] static std::int64_t position(State state) { return state; }

  [[nodiscard]] std::optional<double> ending(State state, std::int64_t step) const {
    const bool at_horizon = step == std::ssize(stages_);
    if (finite_ == nullptr && course_.stops[state] != 0) return course_.stops[state] == kTarget;
    if (!at_horizon && stages_[step].model.num_pairs(state) > 0) return std::nullopt;
    const bool has_value = at_horizon && finite_ != nullptr && !finite_->terminal_values.empty();
    return has_value ? finite_->terminal_values[state] : 0;
  }

  Move move(State& state, std::int64_t step, RandomStream& random) const {
    const Stage& stage = stages_[step];
    PairIndex chosen = 0;
    double left = stage.policy.deterministic()
                      ? 0
                      : random.uniform() * stage.policy.for_each(state, [](PairIndex, double) {});
    stage.policy.for_each(state, [&](PairIndex pair, double weight) {
      if (left >= 0) chosen = pair;
      left -= weight;
    });
    const ActionIndex action = stage.model.action_at(state, chosen - stage.model.first_pair[state]);
    const Sample sample =
        stage.sampling.tables->outcome(stage.sampling.slots[chosen], random.bits());
    state = sample.next_state;
    return {action, stage.rewards.empty() ? sample.reward : stage.rewards[chosen],
            course_.timing.discount};
  }

 private:
  struct Sampling {
    /// The position in the tables of each pair that the policy ever takes.
    std::vector<PairIndex> slots;
    std::optional<AliasTables> tables;
  };
  struct Stage {
    const Model& model;
    PolicyView policy;
    /// Empty unless they replace the model's.
    std::span<const double> rewards;
    const Sampling& sampling;
  };

  const Course& course_;
  const FiniteHorizon* finite_;
  std::map<const Model*, Sampling> samplers_;
  Sampling* start_;
  std::vector<Stage> stages_;
};

}  // namespace
}  // namespace detail

Simulation simulate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                    const SimulationOptions& options) {
  const SolveOptions resources{.threads = options.threads, .progress = options.progress};
  detail::Context context(resources);
  const detail::Course course(mdp, policy, criterion, options.start, context);
  const auto run = [&](const auto& process) {
    return detail::run_episodes(process, process.scoring(), options, context.team, context.monitor);
  };
  if (course.horizon) return run(detail::StagedProcess(course, options, context.team));
  const detail::SteadyProcess process(course, detail::Chain(course, context), options,
                                      context.team);
  return run(process);
}

}  // namespace bellmanite

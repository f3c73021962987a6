#include "bellmanite/learn/agent.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <limits>

#include "analysis/statistics.hpp"
#include "base/rounding.hpp"
#include "base/team.hpp"
#include "learn/grader.hpp"
#include "learn/learner.hpp"

namespace bellmanite::learn {
namespace detail {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

void check(const char* name, const std::optional<Schedule>& schedule, double most) {
  if (!schedule) return;
  check_between(name, schedule->start, 0, most);
  check_between(name, schedule->end, 0, most);
  if (schedule->steps < 1) refuse("{} must decay over at least 1 step", name);
}

double value_at(const Schedule& schedule, std::int64_t steps) {
  if (steps >= schedule.steps) return schedule.end;
  return std::lerp(schedule.start, schedule.end,
                   static_cast<double>(steps) / static_cast<double>(schedule.steps));
}

/// A budget with its defaults filled in.
struct Plan {
  explicit Plan(const Budget& budget)
      : steps(budget.steps.value_or(budget.episodes ? kEndless : 1'000'000)),
        episodes(budget.episodes.value_or(kEndless)),
        by_episodes(budget.episodes.has_value()) {
    check_between("steps", static_cast<double>(steps), 0, kEndless);
    check_between("episodes", static_cast<double>(episodes), 0, kEndless);
    check_limits({.time_limit = budget.time_limit});
    points = budget.points.value_or(by_episodes ? 1000 : 100);
    check_between("points", static_cast<double>(points), 1, 1e7);
    points = std::min(points, total());
  }
  [[nodiscard]] std::int64_t total() const { return by_episodes ? episodes : steps; }

  static constexpr std::int64_t kEndless = 1'000'000'000'000'000'000;
  std::int64_t steps;
  std::int64_t episodes;
  bool by_episodes;
  std::int64_t points;
};

}  // namespace

/// Sets a learner's pace, and records its curve.
class Training {
 public:
  Training(const Task& task, const Algorithm& method, const Settings& settings)
      : method_(method.index()) {
    if (!task.environment) refuse("there is no environment");
    check("step_size", settings.step_size, kInfinity);
    check("epsilon", settings.epsilon, 1);
    learner_ = std::visit([&](const auto& of) { return make_learner(task, of, settings); }, method);
    // Their steps get a thousand times dearer when the warm-up ends.
    if (std::holds_alternative<Dqn>(method) || std::holds_alternative<Feudal>(method)) {
      longest_stretch_ = 32;
    }
  }

  void begin(const Plan& plan, std::optional<Grader> grader) {
    check_sound();
    plan_ = plan;
    grader_ = std::move(grader);
    began_ = learner_->tally;
    points_done_ = 0;
  }

  /// Trains for about so long, and says whether the plan is done. How the steps are cut into
  /// stretches changes nothing that is learned.
  bool advance(double seconds, const SolveOptions& solving) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    const Tally& tally = learner_->tally;
    const Limits end{began_.steps + plan_->steps, began_.episodes + plan_->episodes};
    for (double elapsed = 0; elapsed < seconds && !end.reached(tally);) {
      Limits point = end;
      const auto share = static_cast<std::int64_t>(static_cast<__int128_t>(plan_->total()) *
                                                   (points_done_ + 1) / plan_->points);
      (plan_->by_episodes ? point.episodes : point.steps) += share - plan_->total();
      const std::int64_t before = tally.steps;
      run({std::min(point.steps, before + stretch_), point.episodes});
      const double after = std::chrono::duration<double>(Clock::now() - start).count();
      if (after - elapsed > seconds / 4) {
        stretch_ = std::max<std::int64_t>(stretch_ / 4, 1);
      } else if (after - elapsed < seconds / 16 && tally.steps - before == stretch_) {
        stretch_ = std::min(2 * stretch_, longest_stretch_);
      }
      elapsed = after;
      if (point.reached(tally)) record(solving);
    }
    return end.reached(tally);
  }

  void pause() {
    learner_->pause();
    grader_.reset();
  }
  [[nodiscard]] std::int64_t done() const {
    const Tally& tally = learner_->tally;
    return plan_->by_episodes ? tally.episodes - began_.episodes : tally.steps - began_.steps;
  }

  [[nodiscard]] ValueFunction value_function() {
    check_sound();
    return ValueFunction(learner_->snapshot());
  }

  void transfer(Archive& archive) {
    check_sound();
    Learner& learner = *learner_;
    Context& context = learner.context;
    Tally& tally = learner.tally;
    archive.integer(method_, method_, method_ + 1);
    learner.problem.pairs.transfer(archive);
    archive.random(context.random);
    for (std::int64_t* count :
         {&tally.steps, &tally.episodes, &tally.terminations, &tally.lengths,
          &learner.planning_updates, &recorded_.steps, &recorded_.episodes, &paced_until_}) {
      archive.count(*count);
    }
    for (double* number : {&context.epsilon, &context.step_size, &context.slowing,
                           &context.squared_errors, &tally.returns}) {
      archive.number(*number);
    }
    Archive::require(context.epsilon >= 0 && context.epsilon <= 1);
    context.set_epsilon(context.epsilon);
    for (std::vector<double>* column :
         {&curve.steps, &curve.episodes, &curve.returns, &curve.lengths, &curve.td_error,
          &curve.regret, &curve.value_error}) {
      archive.length(*column);
      Archive::require(column->size() == curve.steps.size());
      for (double& number : *column) archive.any_number(number);
    }
    learner.transfer(archive);
  }

  [[nodiscard]] const Learner& learner() const { return *learner_; }

  Curve curve;

 private:
  void run(Limits limits) {
    while (!limits.reached(learner_->tally)) {
      if (learner_->tally.steps >= paced_until_) set_pace();
      learner_->run({std::min(limits.steps, paced_until_), limits.episodes});
      diverged_ = learner_->diverged(false);
      if (diverged_) check_sound();
    }
  }

  /// For the steps to come: at most a 32nd of those so far, so the schedules stay smooth.
  void set_pace() {
    const std::int64_t steps = learner_->tally.steps;
    paced_until_ = steps + std::clamp<std::int64_t>(steps / 32, 1, 8192);
    learner_->set_default_pace(steps);
    const Settings& settings = learner_->settings;
    Context& context = learner_->context;
    if (settings.epsilon) context.set_epsilon(value_at(*settings.epsilon, steps));
    if (settings.step_size) {
      context.step_size = value_at(*settings.step_size, steps);
      context.slowing = 0;
    }
  }

  void check_sound() {
    diverged_ = diverged_ || learner_->diverged(true);
    if (!diverged_) return;
    const bool predicts_with_features = learner_->problem.features && learner_->problem.policy;
    throw DivergenceError(
        fmt::format("the estimates diverged within {} steps (seed {}); try a smaller step size{}",
                    learner_->tally.steps, learner_->settings.seed,
                    predicts_with_features ? ", or under another behavior, use tdc or lstd" : ""));
  }

  void record(const SolveOptions& solving) {
    Grade grade{kNan, kNan, kNan, kNan};
    try {
      if (grader_) grade = grader_->grade(value_function(), solving);
    } catch (const DivergenceError&) {
      // LSTD's equations may have no solution yet, and then its point has no grade.
      if (diverged_) throw;
    }
    Tally& tally = learner_->tally;
    const auto mean = [](double sum, std::int64_t count) {
      return count > 0 ? sum / static_cast<double>(count) : kNan;
    };
    const std::int64_t episodes = tally.episodes - recorded_.episodes;
    const double squares = std::exchange(learner_->context.squared_errors, 0);
    curve.steps.push_back(static_cast<double>(tally.steps));
    curve.episodes.push_back(static_cast<double>(tally.episodes));
    curve.returns.push_back(learner_->problem.sign() *
                            mean(std::exchange(tally.returns, 0), episodes));
    curve.lengths.push_back(mean(static_cast<double>(std::exchange(tally.lengths, 0)), episodes));
    curve.td_error.push_back(
        learner_->has_td_error ? std::sqrt(mean(squares, tally.steps - recorded_.steps)) : kNan);
    curve.regret.push_back(grade.regret);
    curve.value_error.push_back(grade.value_error);
    recorded_ = tally;
    if (++points_done_ == plan_->points) check_sound();
  }

  std::int64_t method_;
  std::unique_ptr<Learner> learner_;
  bool diverged_ = false;
  std::int64_t paced_until_ = 0;
  /// At the last point of the curve.
  Tally recorded_;

  // For one call of train().
  std::optional<Plan> plan_;
  std::optional<Grader> grader_;
  Tally began_;
  std::int64_t points_done_ = 0;
  /// The steps between two looks at the clock.
  std::int64_t stretch_ = 1;
  std::int64_t longest_stretch_ = kNoLimit;
};

namespace {

bool same_control_problem(const Learned& one, const Learned& other) {
  return one.environment == other.environment && one.discount == other.discount &&
         one.minimize == other.minimize && !one.policy && !other.policy;
}

/// Thrown as a caller's callback would throw, so that it also ends the solves of a grading.
struct TrainingTimeIsUp : std::exception {};

void train_all(std::span<Training* const> all, const Budget& budget) {
  const double time_limit = budget.time_limit.value_or(kInfinity);
  const double time_for_each = time_limit / static_cast<double>(all.size());
  const double seconds_at_a_time = std::min(0.05, time_for_each / 4);
  Team team(budget.threads);
  const Plan plan(budget);
  std::atomic<std::int64_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  const SolveOptions watched{.time_limit = budget.time_limit, .progress = budget.progress};
  Monitor monitor(watched);
  monitor.progress.total_iterations = static_cast<std::int64_t>(
      std::min<__int128_t>(static_cast<__int128_t>(plan.total()) * std::ssize(all), kNoLimit));
  const auto report = [&](const Progress& /*of_solve*/ = {}) {
    if (std::this_thread::get_id() != caller) return;
    monitor.progress.iterations = done;
    if (monitor.out_of_time()) throw TrainingTimeIsUp();
  };
  const SolveOptions solving{.threads = all.size() > 1 ? 1 : budget.threads, .progress = report};

  std::optional<Grader> grader;
  const Learned* graded = nullptr;
  bool parallel = true;
  for (Training* training : all) {
    const Learned& problem = training->learner().problem;
    if (budget.grade && (graded == nullptr || !same_control_problem(*graded, problem))) {
      grader.emplace(problem, solving);
      graded = &problem;
    }
    training->begin(plan, grader);
    parallel &= dynamic_cast<const Simulator*>(problem.environment.get()) != nullptr;
  }
  const auto advance = [&](Training& training) {
    const std::int64_t before = training.done();
    const bool finished = training.advance(seconds_at_a_time, solving);
    done += training.done() - before;
    report();
    return finished;
  };

  if (!parallel) {
    double turn_ends = 0;
    for (Training* training : all) {
      turn_ends += time_for_each;
      while (!advance(*training) && monitor.seconds() < turn_ends) {
      }
      training->pause();
    }
    return;
  }
  // In rounds, so that the calling thread is never left waiting with no way to report.
  std::vector<Training*> busy(all.begin(), all.end());
  while (!busy.empty()) {
    // A team keeps a job of fewer than four tasks to one thread.
    const std::int64_t count = std::ssize(busy);
    team.run(count == 1 ? 1 : count + 2, [&](std::int64_t index, int /*thread*/) {
      if (index < count && advance(*busy[index])) busy[index] = nullptr;
    });
    std::erase(busy, nullptr);
  }
}

}  // namespace
}  // namespace detail

Agent::Agent(const Task& task, const Algorithm& method, const Settings& settings)
    : training_(std::make_unique<detail::Training>(task, method, settings)) {}

Agent::Agent(const Task& task, const Algorithm& method, const Settings& settings,
             const Checkpoint& checkpoint)
    : Agent(task, method, settings) {
  detail::Archive archive = detail::Archive::from(checkpoint);
  training_->transfer(archive);
  archive.finish();
}

Agent::Agent(Agent&& other) noexcept = default;
Agent& Agent::operator=(Agent&& other) noexcept = default;
Agent::~Agent() = default;

void Agent::train(const Budget& budget) { learn::train(std::array{this}, budget); }
ValueFunction Agent::value_function() const { return training_->value_function(); }
const Curve& Agent::curve() const { return training_->curve; }
std::int64_t Agent::steps() const { return training_->learner().tally.steps; }
std::int64_t Agent::episodes() const { return training_->learner().tally.episodes; }
std::int64_t Agent::planning_updates() const { return training_->learner().planning_updates; }

Checkpoint Agent::checkpoint() const {
  Checkpoint checkpoint;
  detail::Archive archive = detail::Archive::into(checkpoint);
  training_->transfer(archive);
  return checkpoint;
}

void train(std::span<Agent* const> agents, const Budget& budget) {
  std::vector<detail::Training*> all;
  for (Agent* agent : agents) all.push_back(agent->training_.get());
  std::vector<detail::Training*> sorted = all;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    detail::refuse("an agent is listed twice");
  const auto pause = [&] { std::ranges::for_each(all, &detail::Training::pause); };
  try {
    detail::train_all(all, budget);
  } catch (const detail::TrainingTimeIsUp&) {
    return pause();
  } catch (...) {
    pause();
    throw;
  }
  pause();
}

Agent train(const Task& task, const Algorithm& method, const Settings& settings,
            const Budget& budget) {
  Agent agent(task, method, settings);
  agent.train(budget);
  return agent;
}

Band band_of(std::span<const std::vector<double>> curves, double confidence) {
  if (!(confidence > 0 && confidence < 1)) {
    detail::refuse("confidence must be between 0 and 1, not {}", confidence);
  }
  std::size_t points = 0;
  for (const std::vector<double>& curve : curves) points = std::max(points, curve.size());
  const std::vector<double> unknown(points, detail::kNan);
  Band band{unknown, unknown, unknown};
  std::vector<double> samples;
  for (std::size_t point = 0; point < points; ++point) {
    samples.clear();
    for (const std::vector<double>& curve : curves) {
      if (point < curve.size() && !std::isnan(curve[point])) samples.push_back(curve[point]);
    }
    if (samples.empty()) continue;
    const detail::Estimate found = detail::estimate(samples);
    band.mean[point] = found.mean;
    if (samples.size() == 1) continue;
    const auto [low, high] = detail::student_interval(found, std::ssize(samples), confidence);
    band.low[point] = low;
    band.high[point] = high;
  }
  return band;
}

}  // namespace bellmanite::learn

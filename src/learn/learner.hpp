#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/ranges.hpp"
#include "bellmanite/learn/agent.hpp"
#include "learn/archive.hpp"
#include "learn/learned.hpp"
#include "learn/simulator_run.hpp"

namespace bellmanite::learn::detail {

/// What a method reads and writes at each step. A tight loop works on a copy, in registers.
struct Context {
  /// Whether these bits call for a random action.
  [[nodiscard]] bool explores(std::uint64_t bits) const { return bits < explore_below; }
  /// The step size for an entry of a table. Its visits are counted if they matter.
  double step_after(double& visits) const {
    return slowing == 0 ? step_size : step_size / (1 + slowing * visits++);
  }
  double note_error(double error) {
    squared_errors += error * error;
    errors += error;
    return error;
  }
  void set_epsilon(double chance) {
    epsilon = chance;
    explore_below = chance < 1 ? static_cast<std::uint64_t>(chance * 0x1p64) : ~std::uint64_t{0};
  }

  Random random;
  double discount;
  double epsilon = 0;
  std::uint64_t explore_below = 0;
  double step_size = 0;
  double slowing = 0;
  /// Since the last point of the curve.
  double squared_errors = 0;
  /// Since the values were last centred.
  double errors = 0;
};

struct Episode {
  double earned = 0;
  std::int64_t length = 0;
};

struct Tally {
  void close(const Episode& episode, bool terminated) {
    ++episodes;
    terminations += static_cast<std::int64_t>(terminated);
    returns += episode.earned;
    lengths += episode.length;
  }

  std::int64_t steps = 0;
  std::int64_t episodes = 0;
  std::int64_t terminations = 0;
  /// Of the episodes that ended since the last point of the curve.
  double returns = 0;
  std::int64_t lengths = 0;
};

/// The counts of a Tally at which to stop.
struct Limits {
  [[nodiscard]] bool reached(const Tally& tally) const {
    return tally.steps >= steps || tally.episodes >= episodes;
  }

  std::int64_t steps = kNoLimit;
  std::int64_t episodes = kNoLimit;
};

/// A method joined to an environment. Training decides how far it runs, and at what pace.
class Learner {
 public:
  Learner(const Task& task, const Settings& given)
      : settings(given),
        problem(task, given.discount, given.minimize),
        context{Random(given.seed), given.discount} {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  /// Sets the context's step size and exploration as they are by default after so many steps.
  virtual void set_default_pace(std::int64_t steps) = 0;
  virtual void run(Limits limits) = 0;
  /// Lets go of an environment that others may use before the next run.
  virtual void pause() = 0;
  /// Whether the estimates have left all reason. `thoroughly` may look at each of them.
  [[nodiscard]] virtual bool diverged(bool thoroughly) const = 0;
  [[nodiscard]] virtual Learned snapshot() const = 0;
  virtual void transfer(Archive& archive) = 0;

  /// `settings.initial` for so many estimates, as they are maximised.
  [[nodiscard]] std::vector<double> initial(std::int64_t count, const char* what) const;

  const Settings settings;
  /// Without the numbers.
  Learned problem;
  Context context;
  Tally tally;
  std::int64_t planning_updates = 0;
  bool has_td_error = true;
};

/// Runs any environment for a learner, which has these for each copy's episodes:
///
///     ActionIndex begin(copy, observation)
///     ActionIndex step(copy, reward, observation)
///     void truncate(copy, reward, observation)
///     void terminate(copy, reward)
class Driver {
 public:
  explicit Driver(Learner& learner);

  /// `Kind` may be the class of the environment, as for SimulatorRun::step_after.
  template <typename Kind = Simulator, typename Responder>
  void run(Limits limits, Responder& responder) {
    try {
      simulation_ ? simulate<Kind>(limits, responder) : follow(limits, responder);
    } catch (...) {
      if (simulation_) simulation_->abandon_episode();
      throw;
    }
  }
  void pause() {
    run_.reset();
    pending_ = {};
  }
  /// Says whether an episode is under way that will go on.
  bool transfer(Archive& archive);
  /// Null unless the environment is a Simulator.
  [[nodiscard]] const SimulatorRun* simulation() const { return simulation_.get(); }

 private:
  template <typename Kind, typename Responder>
  void simulate(Limits limits, Responder& responder) {
    ActionIndex action = actions_[0];
    Tally& tally = learner_.tally;
    const auto moved = [&](double reward, const Observation& seen) __attribute__((always_inline)) {
      return responder.step(0, count(episodes_[0], reward), seen);
    };
    while (!limits.reached(tally)) {
      const Step& step =
          simulation_->step_after<Kind>(limits.steps - tally.steps - 1, action, moved);
      action = respond(0, step, action, responder);
    }
    actions_[0] = action;
  }

  template <typename Responder>
  void follow(Limits limits, Responder& responder) {
    if (!run_) open();
    while (!limits.reached(learner_.tally)) {
      if (pending_.empty()) fetch();
      const std::size_t copy = actions_.size() - pending_.size();
      actions_[copy] = respond(copy, pending_.front(), actions_[copy], responder);
      pending_ = pending_.subspan(1);
    }
  }

  /// Returns the copy's next action.
  template <typename Responder>
  [[gnu::always_inline]] ActionIndex respond(std::size_t copy, const Step& step, ActionIndex action,
                                             Responder& responder) {
    Episode& episode = episodes_[copy];
    if (step.event == Event::kWaiting) return action;
    if (step.event == Event::kStarted) [[unlikely]] {
      episode = {};
      return responder.begin(copy, step.observation);
    }
    if (!std::isfinite(step.reward)) refuse("the environment gave a reward of {}", step.reward);
    const double reward = count(episode, step.reward);
    if (step.event == Event::kMoved) [[likely]] {
      return responder.step(copy, reward, step.observation);
    }
    const bool terminated = step.event == Event::kTerminated;
    terminated ? responder.terminate(copy, reward)
               : responder.truncate(copy, reward, step.observation);
    learner_.tally.close(episode, terminated);
    return action;
  }

  /// Returns the reward as it is maximised.
  double count(Episode& episode, double reward) {
    episode.earned += sign_ * reward;
    ++episode.length;
    ++learner_.tally.steps;
    return sign_ * reward;
  }
  void open();
  void fetch();

  Learner& learner_;
  double sign_;
  std::unique_ptr<SimulatorRun> simulation_;
  std::unique_ptr<Run> run_;
  /// The last copies' steps, which have not been learned from yet.
  std::span<const Step> pending_;
  std::vector<std::uint8_t> running_;
  std::vector<ActionIndex> actions_;
  std::vector<Episode> episodes_;
};

/// The share of its weight that a trace keeps for a step.
inline double fading(const Traces& traces, double discount) {
  check_between("lambda", traces.lambda, 0, 1);
  return discount * traces.lambda;
}
inline constexpr double kFaintestTrace = 1e-4;

// One for each method, in the file of its family.
using Made = std::unique_ptr<Learner>;
Made make_learner(const Task&, const MonteCarlo&, const Settings&);
Made make_learner(const Task&, const Td&, const Settings&);
Made make_learner(const Task&, const QLearning&, const Settings&);
Made make_learner(const Task&, const DoubleQLearning&, const Settings&);
Made make_learner(const Task&, const Sarsa&, const Settings&);
Made make_learner(const Task&, const ExpectedSarsa&, const Settings&);
Made make_learner(const Task&, const DynaQ&, const Settings&);
Made make_learner(const Task&, const PrioritizedSweeping&, const Settings&);
Made make_learner(const Task&, const SmdpQLearning&, const Settings&);
Made make_learner(const Task&, const IntraOptionQLearning&, const Settings&);
Made make_learner(const Task&, const LinearTd&, const Settings&);
Made make_learner(const Task&, const Tdc&, const Settings&);
Made make_learner(const Task&, const Lstd&, const Settings&);
Made make_learner(const Task&, const ResidualGradient&, const Settings&);
Made make_learner(const Task&, const LinearSarsa&, const Settings&);
Made make_learner(const Task&, const Dqn&, const Settings&);
Made make_learner(const Task&, const NeuralFittedValueIteration&, const Settings&);
Made make_learner(const Task&, const Feudal&, const Settings&);

}  // namespace bellmanite::learn::detail

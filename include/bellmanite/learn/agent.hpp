#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/methods.hpp"
#include "bellmanite/learn/value_function.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::learn {

namespace detail {
class Training;
}

/// A constant, or a straight line from `start` to `end` over the first `steps`.
struct Schedule {
  Schedule(double constant) : start(constant), end(constant) {}
  Schedule(double first, double last, std::int64_t over) : start(first), end(last), steps(over) {}

  double start;
  double end;
  std::int64_t steps = 1;
};

/// No default depends on how long the training will be, so it can go on at any time.
struct Settings {
  double discount = 0.99;
  std::uint64_t seed = 0;
  /// In a table, the default shrinks as H / visits, where H follows the problem's horizon. With
  /// features it is divided by their largest squared norm, and shrinks with the steps. For a
  /// network it falls from 0.001 to 0.0001. Only by default is a table centred, or a plan wary.
  std::optional<Schedule> step_size{};
  /// The chance of a random action. The default shrinks as 1 / sqrt(steps); for a network, from 1
  /// to 0.05 over 10,000 steps. By default, off-policy tables head for what was tried least.
  std::optional<Schedule> epsilon{};
  /// Where the estimates of a table begin, or the weights: one number for all, or one for each.
  /// Empty means 0.
  std::vector<double> initial{};
  /// Takes the rewards as costs.
  bool minimize = false;
  Episodes episodes{};
};

/// How much more to learn. It ends at the first limit; with neither count, after 10^6 steps.
struct Budget {
  std::optional<std::int64_t> steps{};
  std::optional<std::int64_t> episodes{};
  /// In seconds, for all agents together. Where it ends the training, a seed no longer repeats it.
  std::optional<double> time_limit{};
  /// The points to add to the curve: by default 100, or one for each episode up to 1,000. They are
  /// evenly spaced in episodes if those are limited, and otherwise in steps.
  std::optional<std::int64_t> points{};
  /// Grades each point against the exact solution, at the cost of evaluating its policy.
  bool grade = false;
  /// For many agents; 0 means one for each core. The results do not depend on it.
  int threads = 0;
  /// Called on the calling thread about ten times a second, with the steps or episodes done as the
  /// iterations. Throw from it to stop: the agents keep what they have learned.
  std::function<void(const Progress&)> progress{};
};

/// One entry for each point. What is not known there is NaN.
struct Curve {
  /// In all, up to the point.
  std::vector<double> steps;
  std::vector<double> episodes;
  /// The mean undiscounted reward, and length, of the episodes that ended since the point before.
  std::vector<double> returns;
  std::vector<double> lengths;
  /// The root mean square since the point before.
  std::vector<double> td_error;
  /// See Grade.
  std::vector<double> regret;
  std::vector<double> value_error;
};

/// All that an agent has learned, and where it stands.
struct Checkpoint {
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  std::vector<std::uint8_t> bytes{};
};

/// A method at work on an environment.
///
/// On a Simulator, the result depends only on the seed and the steps in all, however they are
/// divided among calls and checkpoints. On any other environment each call starts new episodes.
class Agent {
 public:
  Agent(const Task& task, const Algorithm& method, const Settings& settings = {});
  /// Goes on from a checkpoint of the same method. One that does not fit is an InputError.
  Agent(const Task& task, const Algorithm& method, const Settings& settings,
        const Checkpoint& checkpoint);
  Agent(Agent&& other) noexcept;
  Agent& operator=(Agent&& other) noexcept;
  ~Agent();

  /// After a DivergenceError, the agent gives out nothing but its curve.
  void train(const Budget& budget = {});

  [[nodiscard]] ValueFunction value_function() const;
  [[nodiscard]] const Curve& curve() const;
  [[nodiscard]] std::int64_t steps() const;
  [[nodiscard]] std::int64_t episodes() const;
  /// For DynaQ and PrioritizedSweeping, the updates that came from the learned model.
  [[nodiscard]] std::int64_t planning_updates() const;
  [[nodiscard]] Checkpoint checkpoint() const;

 private:
  friend void train(std::span<Agent* const> agents, const Budget& budget);

  std::unique_ptr<detail::Training> training_;
};

/// Gives the budget to each of these distinct agents, in parallel if all are on simulators.
void train(std::span<Agent* const> agents, const Budget& budget = {});

/// A new agent, trained.
Agent train(const Task& task, const Algorithm& method, const Settings& settings = {},
            const Budget& budget = {});

inline Agent q_learning(const Task& task, const Settings& settings = {},
                        const Budget& budget = {}) {
  return train(task, QLearning{}, settings, budget);
}

inline Agent dqn(const Task& task, const Settings& settings = {}, const Budget& budget = {}) {
  return train(task, Dqn{}, settings, budget);
}

/// The mean of some curves at each point, and Student's confidence interval around it.
struct Band {
  std::vector<double> mean;
  std::vector<double> low;
  std::vector<double> high;
};

/// Passes over NaN, and over the points that a curve lacks. With one number, the interval is NaN.
Band band_of(std::span<const std::vector<double>> curves, double confidence = 0.95);

}  // namespace bellmanite::learn

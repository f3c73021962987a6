#include <algorithm>
#include <cmath>
#include <limits>

#include "learn/neural/neural_learner.hpp"
#include "learn/neural/trainer.hpp"

namespace bellmanite::learn::detail {
namespace {

/// Goal 2 i is down entry i, and goal 2 i + 1 is up.
ActionIndex goals_of(const Spaces& spaces) {
  constexpr std::int64_t kMostEntries = 64;
  if (spaces.pixels || spaces.size() > kMostEntries) {
    refuse("a feudal agent's goals are directions, so it needs a vector of at most {} coordinates",
           kMostEntries);
  }
  return static_cast<ActionIndex>(2 * spaces.size());
}

Spaces manager_spaces(Spaces spaces) {
  spaces.num_actions = goals_of(spaces);
  spaces.masked = false;
  return spaces;
}

/// The worker sees the vector, and then the goal as a unit vector.
Spaces worker_spaces(Spaces spaces) {
  const std::int64_t size = 2 * spaces.size();
  spaces.num_states = 0;
  spaces.shape = {size};
  spaces.low.resize(size, -1);
  spaces.high.resize(size, 1);
  return spaces;
}

Observation with_goal(const Observation& observation, ActionIndex goal, std::vector<double>& room) {
  room.assign(observation.vector.begin(), observation.vector.end());
  room.resize(2 * room.size());
  room[observation.vector.size() + goal / 2] = goal % 2 == 0 ? -1 : 1;
  return {.vector = room, .mask = observation.mask};
}

Dqn worker_options(Dqn levels) {
  if (levels.network.own || !levels.network.weights.empty()) {
    refuse("a feudal agent has two networks, and builds them itself");
  }
  if (levels.hold != 1) refuse("a feudal agent holds its goals for a period, and takes no hold");
  levels.network.one_hot = false;
  levels.reward_scale = 1;
  return levels;
}

/// An action is worth the best goal for which the worker takes it, and else the worst possible.
class FeudalValues final : public NeuralValues {
 public:
  FeudalValues(std::shared_ptr<const NeuralValues> manager,
               std::shared_ptr<const NeuralValues> worker)
      : manager_(std::move(manager)), worker_(std::move(worker)) {
    networks = {manager_->networks[0], worker_->networks[0]};
  }

  void q(const Observation& observation, std::span<double> found) const override {
    std::vector<double> goals(2 * observation.vector.size());
    std::vector<double> progress(found.size());
    std::vector<double> room;
    manager_->q(observation, goals);
    std::ranges::fill(found, -std::numeric_limits<double>::infinity());
    for (ActionIndex goal = 0; goal < std::ssize(goals); ++goal) {
      worker_->q(with_goal(observation, goal, room), progress);
      const ActionIndex action = best_action(std::span(progress), observation.mask);
      if (action != kNoAction) found[action] = std::max(found[action], goals[goal]);
    }
  }

 private:
  std::shared_ptr<const NeuralValues> manager_;
  std::shared_ptr<const NeuralValues> worker_;
};

class FeudalLearner final : public NeuralLearner {
 public:
  FeudalLearner(const Task& task, const Feudal& method, const Settings& given)
      : NeuralLearner(task, given),
        method_(method),
        manager_(manager_spaces(task.environment->spaces()), method.levels, problem.sign(),
                 context.random.bits()),
        worker_(worker_spaces(task.environment->spaces()), worker_options(method.levels), 1,
                context.random.bits()),
        orders_(task.environment->spaces().copies,
                {.position = std::vector<double>(task.environment->spaces().size())}) {}

  void run(Limits limits) override { driver.run(limits, *this); }
  [[nodiscard]] bool diverged(bool /*thoroughly*/) const override {
    return manager_.diverged() || worker_.diverged();
  }
  [[nodiscard]] std::shared_ptr<const NeuralValues> frozen() const override {
    return std::make_shared<FeudalValues>(manager_.frozen(), worker_.frozen());
  }
  void transfer(Archive& archive) override {
    manager_.transfer(archive);
    worker_.transfer(archive);
    if (!driver.transfer(archive)) return;
    Order& order = orders_[0];
    manager_.transfer(archive, order.given_at, order.goal);
    worker_.transfer(archive, order.moved_from, order.action);
    archive.integer(order.age, 0, method_.period);
    archive.number(order.earned);
    archive.number(order.discount);
    archive.numbers(order.position);
  }

  ActionIndex begin(std::size_t copy, const Observation& observation) {
    note_mask(observation);
    return give_order(orders_[copy], manager_.see(observation), observation);
  }
  ActionIndex step(std::size_t copy, double reward, const Observation& observation) {
    Order& order = orders_[copy];
    const Replay::Serial seen = reward_worker(order, observation);
    pass_time(order, reward);
    if (order.age < method_.period) return work(order, seen, observation);
    const Replay::Serial now = manager_.see(observation);
    reward_manager(order, now);
    return give_order(order, now, observation);
  }
  void truncate(std::size_t copy, double reward, const Observation& observation) {
    reward_worker(orders_[copy], observation);
    pass_time(orders_[copy], reward);
    reward_manager(orders_[copy], manager_.see(observation));
  }
  /// The worker is not told. It would learn to avoid the end, which also ends its own rewards.
  void terminate(std::size_t copy, double reward) {
    pass_time(orders_[copy], reward);
    reward_manager(orders_[copy], Replay::kTerminal);
  }

 private:
  /// A goal that is being followed, and the worker's last move.
  struct Order {
    Replay::Serial given_at = 0;
    ActionIndex goal = 0;
    std::int32_t age = 0;
    double earned = 0;
    double discount = 1;
    Replay::Serial moved_from = 0;
    ActionIndex action = 0;
    std::vector<double> position;
  };

  ActionIndex give_order(Order& order, Replay::Serial now, const Observation& observation) {
    const bool explores = context.explores(context.random.bits());
    order.given_at = now;
    order.goal = manager_.choose({}, explores, context.random);
    order.age = 0;
    order.earned = 0;
    order.discount = 1;
    return work(order, worker_.see(with_goal(observation, order.goal, room_)), observation);
  }

  ActionIndex work(Order& order, Replay::Serial seen, const Observation& observation) {
    const bool explores =
        tally.steps < method_.levels.warm_up || context.random.uniform() < method_.worker_epsilon;
    order.moved_from = seen;
    order.position.assign(observation.vector.begin(), observation.vector.end());
    return order.action = worker_.choose(observation, explores, context.random);
  }

  /// Returns where the worker now is, under the same goal.
  Replay::Serial reward_worker(const Order& order, const Observation& observation) {
    note_mask(observation);
    const Replay::Serial seen = worker_.see(with_goal(observation, order.goal, room_));
    const auto moved = [&](std::int32_t entry) {
      return (observation.vector[entry] - order.position[entry]) * worker_.encoding().scale(entry);
    };
    double squares = 0;
    for (std::int32_t entry = 0; entry < std::ssize(order.position); ++entry) {
      squares += moved(entry) * moved(entry);
    }
    const double up = squares > 0 ? moved(order.goal / 2) / std::sqrt(squares) : 0;
    worker_.link(order.moved_from, order.action, order.goal % 2 == 0 ? -up : up,
                 method_.worker_discount, seen);
    return seen;
  }

  void reward_manager(const Order& order, Replay::Serial now) {
    manager_.link(order.given_at, order.goal, order.earned, order.discount, now);
  }

  void pass_time(Order& order, double reward) {
    ++order.age;
    order.earned += order.discount * reward;
    order.discount *= context.discount;
    worker_.tick(context.step_size, context.random);
    context.squared_errors += manager_.tick(context.step_size, context.random);
  }

  Feudal method_;
  Trainer manager_;
  Trainer worker_;
  std::vector<Order> orders_;
  std::vector<double> room_;
};

}  // namespace

Made make_learner(const Task& task, const Feudal& method, const Settings& settings) {
  check_between("period", method.period, 1, 1e6);
  check_between("worker_discount", method.worker_discount, 0, 1);
  check_between("worker_epsilon", method.worker_epsilon, 0, 1);
  // The manager sees few states, so it has to carry what it learns over to their neighbours.
  Feudal on_coordinates = method;
  on_coordinates.levels.network.one_hot = method.levels.network.one_hot.value_or(false);
  return std::make_unique<FeudalLearner>(task, on_coordinates, settings);
}

}  // namespace bellmanite::learn::detail

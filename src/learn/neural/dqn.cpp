// DQN, and neural fitted value iteration, which is the same loop at another rhythm.

#include <algorithm>

#include "learn/neural/neural_learner.hpp"
#include "learn/neural/trainer.hpp"

namespace bellmanite::learn::detail {
namespace {

class DqnLearner : public NeuralLearner {
 public:
  DqnLearner(const Task& task, const Dqn& method, const Settings& given)
      : NeuralLearner(task, given),
        trainer_(task.environment->spaces(), method, problem.sign(), context.random.bits()),
        hold_(method.hold),
        moves_(task.environment->spaces().copies) {}

  void run(Limits limits) override { driver.run(limits, *this); }
  [[nodiscard]] bool diverged(bool /*thoroughly*/) const override { return trainer_.diverged(); }
  [[nodiscard]] std::shared_ptr<const NeuralValues> frozen() const override {
    return trainer_.frozen();
  }
  void transfer(Archive& archive) override {
    trainer_.transfer(archive);
    if (!driver.transfer(archive)) return;
    trainer_.transfer(archive, moves_[0].from, moves_[0].action);
    archive.integer(moves_[0].repeats, 0, hold_);
  }

  ActionIndex begin(std::size_t copy, const Observation& observation) {
    moves_[copy].repeats = 0;
    return set_out(copy, see(observation), observation);
  }
  ActionIndex step(std::size_t copy, double reward, const Observation& observation) {
    const Replay::Serial seen = see(observation);
    arrive(copy, reward, seen);
    return set_out(copy, seen, observation);
  }
  void truncate(std::size_t copy, double reward, const Observation& observation) {
    arrive(copy, reward, see(observation));
  }
  void terminate(std::size_t copy, double reward) { arrive(copy, reward, Replay::kTerminal); }

 private:
  struct Move {
    Replay::Serial from = 0;
    ActionIndex action = 0;
    /// Of a random action, still to come.
    std::int32_t repeats = 0;
  };

  Replay::Serial see(const Observation& observation) {
    note_mask(observation);
    return trainer_.see(observation);
  }
  ActionIndex set_out(std::size_t copy, Replay::Serial from, const Observation& observation) {
    Move& move = moves_[copy];
    move.from = from;
    if (move.repeats > 0 && observation.allows(move.action)) {
      --move.repeats;
      trainer_.hold();
      return move.action;
    }
    const bool explores = context.explores(context.random.bits());
    move.repeats = explores && hold_ > 1 ? context.random.below(hold_) : 0;
    return move.action = trainer_.choose(observation, explores, context.random);
  }
  void arrive(std::size_t copy, double reward, Replay::Serial to) {
    trainer_.link(moves_[copy].from, moves_[copy].action, reward, context.discount, to);
    context.squared_errors += trainer_.tick(context.step_size, context.random);
  }

  Trainer trainer_;
  std::int32_t hold_;
  std::vector<Move> moves_;
};

class FittedLearner final : public DqnLearner {
 public:
  FittedLearner(const Task& task, const Dqn& rhythm, const Settings& given)
      : DqnLearner(task, rhythm, given), samples_(static_cast<double>(rhythm.train_every)) {}

  void set_default_pace(std::int64_t steps) override {
    const double iterations = static_cast<double>(steps) / samples_;
    context.set_epsilon(1);
    context.step_size = 3e-3 / (1 + iterations * iterations / 10'000) + 5e-5;
  }

 private:
  double samples_;
};

}  // namespace

Made make_learner(const Task& task, const Dqn& method, const Settings& settings) {
  return std::make_unique<DqnLearner>(task, method, settings);
}

Made make_learner(const Task& task, const NeuralFittedValueIteration& method,
                  const Settings& settings) {
  check_between("samples", method.samples, 1, 1e8);
  Settings scattered = settings;
  if (dynamic_cast<const Simulator*>(task.environment.get()) != nullptr &&
      !settings.episodes.max_steps && !settings.episodes.exploring_starts) {
    scattered.episodes = {.max_steps = 1, .exploring_starts = true};
  }
  // A scattered transition takes two slots, since it begins where no other ends.
  const Dqn rhythm{.network = method.network,
                   .double_q = false,
                   .n = 1,
                   .batch_size = method.batch_size,
                   .buffer_size = std::max(Dqn{}.buffer_size, 2 * method.samples),
                   .warm_up = 0,
                   .train_every = method.samples,
                   .updates = method.updates,
                   .target_every = method.samples};
  return std::make_unique<FittedLearner>(task, rhythm, scattered);
}

}  // namespace bellmanite::learn::detail

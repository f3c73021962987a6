#pragma once

#include <algorithm>
#include <memory>

#include "learn/learner.hpp"

namespace bellmanite::learn::detail {

/// What the methods with networks share.
class NeuralLearner : public Learner {
 public:
  NeuralLearner(const Task& task, const Settings& given) : Learner(task, given), driver(*this) {
    if (!given.initial.empty()) refuse("a network takes no initial values; give it weights");
  }

  void set_default_pace(std::int64_t steps) override {
    const auto time = static_cast<double>(steps);
    context.set_epsilon(std::max(1 - time / 10'000, 0.05));
    context.step_size = std::max(1e-3 / (1 + time / 20'000), 1e-4);
  }
  void pause() override { driver.pause(); }
  [[nodiscard]] Learned snapshot() const override {
    Learned learned = problem;
    learned.network = frozen();
    return learned;
  }

 protected:
  [[nodiscard]] virtual std::shared_ptr<const NeuralValues> frozen() const = 0;
  /// So that the policy of a numbered state keeps to its mask.
  void note_mask(const Observation& observation) {
    if (problem.pairs.num_states() == 0) return;
    problem.pairs.check(observation.state);
    problem.pairs.note(observation.state, observation.mask);
  }

  Driver driver;
};

}  // namespace bellmanite::learn::detail

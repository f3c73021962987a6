#include <limits>

#include "learn/actor.hpp"
#include "learn/linear.hpp"
#include "learn/normal_equations.hpp"

namespace bellmanite::learn::detail {
namespace {

/// Follows a policy, or another in its stead, and leaves the update to a derived class.
class LinearPrediction : public LinearLearner {
 public:
  void run(Limits limits) override { driver.run(limits, *this); }
  void transfer(Archive& archive) override {
    if (!transfer_shared(archive)) return;
    lanes_[0].here.transfer(archive, features.size);
    lanes_[0].kept.transfer(archive, features.size);
    archive.number(lanes_[0].ratio);
  }

  ActionIndex begin(std::size_t copy, const Observation& observation) {
    Lane& lane = lanes_[copy];
    lane.kept.clear();
    see(observation, lane.here);
    return act(lane, observation);
  }
  ActionIndex step(std::size_t copy, double reward, const Observation& observation) {
    truncate(copy, reward, observation);
    std::swap(lanes_[copy].here, next_);
    return act(lanes_[copy], observation);
  }
  void truncate(std::size_t copy, double reward, const Observation& observation) {
    see(observation, next_);
    note_reward(reward);
    update(lanes_[copy], reward, next_.view());
  }
  void terminate(std::size_t copy, double reward) {
    note_reward(reward);
    update(lanes_[copy], reward, {});
  }

 protected:
  struct Lane {
    ActiveFeatures here;
    /// The policy's chance of the action that was taken, over the behavior's.
    double ratio = 1;
    /// For the derived class.
    ActiveFeatures kept;
  };

  LinearPrediction(const Task& task, const Settings& given, const Features& chosen,
                   const Behavior& predicted, const std::optional<Behavior>& followed,
                   double lambda)
      : LinearLearner(task, given, map_of(chosen, *task.environment), &predicted, lambda),
        policy(predicted, problem.pairs),
        lanes_(problem.environment->spaces().copies) {
    if (followed) behavior_.emplace(*followed, problem.pairs);
  }

  /// `next` is empty after a termination.
  virtual void update(Lane& lane, double reward, FeatureView next) = 0;

  virtual ActionIndex act(Lane& lane, const Observation& observation) {
    const std::span<const double> wanted = policy.chances(observation);
    if (!behavior_) return Actor::draw(wanted, context.random);
    const std::span<const double> followed = behavior_->chances(observation);
    for (ActionIndex action = 0; action < std::ssize(wanted); ++action) {
      if (wanted[action] == 0 || followed[action] > 0) continue;
      refuse("{}: the policy may take this action and the behavior never does",
             problem.pairs.num_states() > 0 ? problem.pairs.place(observation.state, action)
                                            : fmt::format("action {}", action));
    }
    const ActionIndex action = Actor::draw(followed, context.random);
    lane.ratio = wanted[action] / followed[action];
    return action;
  }

  double td_error(const Lane& lane, double reward, FeatureView next) {
    return context.note_error(reward + context.discount * next.dot(weights.data()) -
                              lane.here.view().dot(weights.data()));
  }

  Actor policy;

 private:
  std::optional<Actor> behavior_;
  std::vector<Lane> lanes_;
  ActiveFeatures next_;
};

class SemiGradientTd final : public LinearPrediction {
 public:
  SemiGradientTd(const Task& task, const LinearTd& method, const Settings& given)
      : LinearPrediction(task, given, method.features, method.policy, method.behavior,
                         method.traces.lambda) {
    if (method.traces.lambda == 0) return;
    traces_.emplace(method.traces, context.discount, features, weights.size());
  }

 private:
  void update(Lane& lane, double reward, FeatureView next) override {
    const FeatureView here = lane.here.view();
    const double change = step_for(here, lane.ratio) * td_error(lane, reward, next);
    if (!traces_) return here.add_to(weights.data(), lane.ratio * change);
    traces_->renew(lane.kept, here, lane.ratio);
    lane.kept.view().add_to(weights.data(), change);
  }

  std::optional<FeatureTraces> traces_;
};

class CorrectedTd final : public LinearPrediction {
 public:
  CorrectedTd(const Task& task, const Tdc& method, const Settings& given)
      : LinearPrediction(task, given, method.features, method.policy, method.behavior, 0),
        correction_ratio_(method.correction_ratio),
        corrections_(weights.size()) {
    check_between("correction_ratio", correction_ratio_, 0,
                  std::numeric_limits<double>::infinity());
  }

  void transfer(Archive& archive) override {
    archive.numbers(corrections_);
    LinearPrediction::transfer(archive);
  }

 private:
  void update(Lane& lane, double reward, FeatureView next) override {
    const FeatureView here = lane.here.view();
    const double step = lane.ratio * step_for(here, lane.ratio * std::max(correction_ratio_, 1.0));
    const double error = td_error(lane, reward, next);
    const double expected_error = here.dot(corrections_.data());
    here.add_to(weights.data(), step * error);
    next.add_to(weights.data(), -step * context.discount * expected_error);
    here.add_to(corrections_.data(), correction_ratio_ * step * (error - expected_error));
  }

  double correction_ratio_;
  std::vector<double> corrections_;
};

class LeastSquaresTd final : public LinearPrediction {
 public:
  LeastSquaresTd(const Task& task, const Lstd& method, const Settings& given)
      : LinearPrediction(task, given, method.features, method.policy, method.behavior, 0),
        equations_(features.size),
        right_(features.size),
        traces_({method.lambda, true}, context.discount, features, weights.size()),
        difference_(features.size) {
    has_td_error = false;
  }

  [[nodiscard]] Learned snapshot() const override {
    Learned learned = problem;
    learned.numbers = equations_.factor()(right_);
    return learned;
  }
  void transfer(Archive& archive) override {
    LinearPrediction::transfer(archive);
    archive.numbers(equations_.entries);
    archive.numbers(right_);
  }

 private:
  void update(Lane& lane, double reward, FeatureView next) override {
    traces_.renew(lane.kept, lane.here.view(), lane.ratio);
    difference_.add(lane.here.view(), 1);
    difference_.add(next, -context.discount);
    equations_.add(lane.kept.view(), difference_.take(), 1);
    lane.kept.view().add_to(right_.data(), reward);
  }

  NormalEquations equations_;
  std::vector<double> right_;
  FeatureTraces traces_;
  FeatureSum difference_;
};

/// Keeps the features of a second, independent step from each state.
class DoubleSampling final : public LinearPrediction {
 public:
  DoubleSampling(const Task& task, const ResidualGradient& method, const Settings& given)
      : LinearPrediction(task, given, method.features, method.policy, std::nullopt, 0),
        simulator_(dynamic_cast<const Simulator*>(task.environment.get())),
        seen_(task.environment->spaces()) {
    if (simulator_ == nullptr) {
      refuse("double sampling takes two steps from one state, so it needs a model or a simulator");
    }
  }

 private:
  ActionIndex act(Lane& lane, const Observation& observation) override {
    const std::span<const double> chances = policy.chances(observation);
    const std::span<const double> state = driver.simulation()->state();
    state_.assign(state.begin(), state.end());
    if (simulator_->advance(state_, Actor::draw(chances, context.random), context.random)
            .terminated) {
      lane.kept.clear();
    } else {
      features.compute(seen_.observe(*simulator_, state_), lane.kept);
    }
    return Actor::draw(chances, context.random);
  }

  void update(Lane& lane, double reward, FeatureView next) override {
    // The gradient is a difference of two features, with up to twice their squared norm.
    const double change = step_for(lane.here.view(), 2) * td_error(lane, reward, next);
    lane.here.view().add_to(weights.data(), change);
    lane.kept.view().add_to(weights.data(), -context.discount * change);
  }

  const Simulator* simulator_;
  ObservationBuffer seen_;
  std::vector<double> state_;
};

}  // namespace

Made make_learner(const Task& task, const LinearTd& method, const Settings& settings) {
  return std::make_unique<SemiGradientTd>(task, method, settings);
}

Made make_learner(const Task& task, const Tdc& method, const Settings& settings) {
  return std::make_unique<CorrectedTd>(task, method, settings);
}

Made make_learner(const Task& task, const Lstd& method, const Settings& settings) {
  return std::make_unique<LeastSquaresTd>(task, method, settings);
}

Made make_learner(const Task& task, const ResidualGradient& method, const Settings& settings) {
  return std::make_unique<DoubleSampling>(task, method, settings);
}

}  // namespace bellmanite::learn::detail

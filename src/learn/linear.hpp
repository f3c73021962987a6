#pragma once

// What the linear methods that learn step by step share.

#include <algorithm>
#include <vector>

#include "learn/feature_map.hpp"
#include "learn/learner.hpp"

namespace bellmanite::learn::detail {

/// Estimates this many times the largest reward, or the largest first weight, have diverged.
inline constexpr double kDivergence = 1e9;

class LinearLearner : public Learner {
 public:
  void set_default_pace(std::int64_t steps) override;
  void pause() override { driver.pause(); }
  [[nodiscard]] bool diverged(bool thoroughly) const override;
  [[nodiscard]] Learned snapshot() const override;

 protected:
  /// Each feature has `columns` weights, which lie `stride` from the next feature's. Without a
  /// policy they are for the actions.
  LinearLearner(const Task& task, const Settings& given, std::shared_ptr<const FeatureMap> map,
                const Behavior* policy, double lambda, std::size_t spacing = 0);

  /// The step size for an update along features of this squared norm.
  double step_for(double squared_norm) {
    if (settings.step_size) return context.step_size;
    largest_norm_ = std::max(largest_norm_, squared_norm);
    return context.step_size / largest_norm_;
  }
  double step_for(FeatureView active, double weight = 1) {
    if (settings.step_size) return context.step_size;
    return step_for(weight * FeatureView{{}, active.values}.dot(active.values.data()));
  }
  void note_reward(double reward) { scale_ = std::max(scale_, std::abs(reward)); }
  /// The features, for an observation whose mask has been noted.
  void see(const Observation& observation, ActiveFeatures& out) {
    features.compute(observation, out);
    if (problem.pairs.num_states() > 0) problem.pairs.note(observation.state, observation.mask);
  }
  /// Says whether an episode is under way that will go on.
  bool transfer_shared(Archive& archive);

  const FeatureMap& features;
  const std::size_t columns;
  const std::size_t stride;
  /// Aligned for wide loads.
  std::span<double> weights;
  Driver driver;

 private:
  std::vector<double> memory_;
  double lambda_;
  double scale_ = 0;
  double largest_norm_ = 1e-300;
};

/// Keeps eligibility traces over weights, each as the ActiveFeatures that are not yet too faint.
class FeatureTraces {
 public:
  FeatureTraces(const Traces& traces, double discount, const FeatureMap& features,
                std::size_t weights);

  /// trace = ratio (discount lambda trace + active), where feature i is weight i * stride + column.
  void renew(ActiveFeatures& trace, FeatureView active, double ratio, std::size_t stride = 1,
             std::size_t column = 0);

 private:
  double fade_;
  bool replacing_;
  /// Zero between calls.
  std::vector<double> fresh_;
};

}  // namespace bellmanite::learn::detail

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "learn/learner.hpp"
#include "learn/neural/builtin_network.hpp"
#include "learn/neural/encoding.hpp"
#include "learn/neural/replay.hpp"

namespace bellmanite::learn::detail {

/// The first available action with the largest value. There must be one.
template <typename Number>
ActionIndex best_action(std::span<Number> q, std::span<const std::uint8_t> mask) {
  ActionIndex best = kNoAction;
  for (ActionIndex action = 0; action < std::ssize(q); ++action) {
    if (!mask.empty() && mask[action] == 0) continue;
    if (best == kNoAction || q[action] > q[best]) best = action;
  }
  return best;
}

/// A Q-network, the transitions that it is shown, and the updates that it draws from them.
class Trainer {
 public:
  /// `sign` turns values as they are maximised into the user's.
  Trainer(const Spaces& spaces, const Dqn& options, double sign, std::uint64_t seed);

  Replay::Serial see(const Observation& observation);
  /// For the observation that was seen last.
  ActionIndex choose(const Observation& observation, bool at_random, Random& random);
  /// In place of `choose`, when a random action goes on.
  void hold() { replay_.mark_random(); }
  void link(Replay::Serial from, ActionIndex action, double reward, double discount,
            Replay::Serial to);
  /// Counts a step of the environment, and does what is due then. Returns the mean squared TD error
  /// of any updates, once for each step since the last.
  double tick(double step_size, Random& random);

  [[nodiscard]] bool diverged() const { return diverged_; }
  [[nodiscard]] const Encoding& encoding() const { return encoding_; }
  [[nodiscard]] std::shared_ptr<const NeuralValues> frozen() const;
  void transfer(Archive& archive);
  /// Of a transition that is under way.
  void transfer(Archive& archive, Replay::Serial& from, ActionIndex& action) const;

 private:
  Trainer(const Spaces& spaces, const Dqn& options, double sign, std::uint64_t seed, bool one_hot);

  void adapt_unit();
  void draw_batch(Random& random);
  void work_out_targets();
  /// Returns the mean squared TD error.
  double update(double step_size, Random& random);
  [[nodiscard]] double unit() const { return unit_ > 0 ? unit_ : 1; }

  const Dqn options_;
  ActionIndex actions_;
  double sign_;
  Encoding encoding_;
  Replay replay_;
  /// Null if the network is the user's own.
  std::shared_ptr<BuiltinNetwork> builtin_;
  std::shared_ptr<QNetwork> network_;

  std::int64_t steps_ = 0;
  bool target_lags_ = false;
  bool diverged_ = false;
  bool adapts_unit_ = false;
  /// Dqn::reward_scale, or 0 until it is known. The other two are of the rewards that are not 0.
  double unit_ = 0;
  double reward_sizes_ = 0;
  std::int64_t rewards_ = 0;

  std::vector<std::uint8_t> frame_;
  // For each row of the batch.
  std::vector<std::int32_t> slots_;
  std::vector<Replay::Path> paths_;
  std::vector<double> weights_;
  std::vector<double> targets_;
  std::vector<float> inputs_;
  std::vector<float> next_inputs_;
  std::vector<float> q_;
  std::vector<float> target_q_;
  std::vector<float> gradient_;
};

}  // namespace bellmanite::learn::detail

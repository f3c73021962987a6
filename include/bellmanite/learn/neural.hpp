#pragma once

// Q-learning with neural networks. These are methods for an Agent, like those of methods.hpp. Their
// step size is Adam's. A seed repeats a run bit for bit on one instruction set.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/network.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite::learn {

/// A Q-network, its target copy and its optimiser. Derive from it to train your own. Inputs have a
/// row for each observation, and values one of all actions, to be maximised.
class QNetwork {
 public:
  enum class Pass : std::uint8_t {
    kOnline,
    kTarget,
    /// The online network, with `descend` to follow. The inputs last until then.
    kTraining,
  };
  using Function = std::function<void(std::span<const float> inputs, std::span<float> q)>;

  virtual ~QNetwork() = default;
  virtual void evaluate(Pass pass, std::span<const float> inputs, std::span<float> q) = 0;
  /// One step of the optimiser, given the loss's gradient by the last values.
  virtual void descend(std::span<const float> gradient, double step_size) = 0;
  /// Moves the target this share of the way to the online network.
  virtual void update_target(double share) = 0;
  /// The online network as it is now, for one observation at a time and from any thread.
  [[nodiscard]] virtual Function frozen() const = 0;
  /// For checkpoints: both networks and the optimiser.
  [[nodiscard]] virtual std::vector<std::uint8_t> save() const = 0;
  virtual void restore(std::span<const std::uint8_t> saved) = 0;
};

struct NetworkOptions {
  /// The dense layers. By default {64, 64}; after convolutions {128}, or {512} for a large image.
  std::optional<std::vector<std::int32_t>> hidden{};
  /// By default none for vectors, 16 filters of 3 by 3 for pixels, and from 36 by 36 up the three
  /// layers of Mnih et al. (2015). An image's channels come first if that side is the shorter end.
  std::optional<std::vector<Convolution>> convolutions{};
  /// The last layer gives V and advantages, and Q = V + A - mean(A).
  bool dueling = false;
  /// Gives each numbered state an input of its own. By default, if there are at most 1,024.
  std::optional<bool> one_hot{};
  /// Centres each bounded entry of a vector; a range below 2 or above 64 is scaled to [-1, 1].
  bool scale_inputs = true;
  /// The pixel value that becomes 1.
  double brightest = 255;
  /// A longer gradient is shortened to this; 0 means no limit.
  double max_gradient_norm = 10;
  /// Weights to begin with, as ValueFunction::networks gives them. They set the shape.
  std::vector<NetworkLayer> weights{};
  /// Stands in for the built-in network, for one agent. Its vectors are not scaled.
  std::shared_ptr<QNetwork> own{};
  InstructionSet instruction_set = InstructionSet::kAuto;
};

/// Deep Q-learning: gradient steps on batches drawn from the latest transitions, toward
/// r + discount Q_target(s', a'). Times are in steps of the environment.
struct Dqn {
  NetworkOptions network{};
  /// Whether the online network picks a'. Otherwise the target does, and its noise adds up.
  bool double_q = true;
  /// The most rewards before bootstrapping. As in Watkins's Q(lambda), a return stops short of an
  /// action that was taken at random, so exploring does not lower the values.
  std::int32_t n = 3;
  /// Draws in proportion to |TD error|^priority_exponent, and weighs what is drawn by its
  /// probability^-importance_exponent. With 1 there, the expected update is that of uniform draws.
  bool prioritized = false;
  double priority_exponent = 0.6;
  double importance_exponent = 1;
  /// A random action is held for 1 to so many steps, which explores much further where moves have
  /// to add up. Epsilon is then the chance of beginning such a run.
  std::int32_t hold = 1;
  std::int32_t batch_size = 64;
  /// The observations to keep.
  std::int32_t buffer_size = 100'000;
  /// After the warm-up, each `train_every` steps bring so many `updates`.
  std::int64_t warm_up = 1000;
  std::int64_t train_every = 2;
  std::int32_t updates = 1;
  /// So often, the target network moves this share of the way to the online one.
  std::int64_t target_every = 200;
  double target_share = 1;
  /// The loss is linear past an error this large. By default it is squared throughout, since only
  /// that has its minimum at the expected target.
  std::optional<double> huber{};
  /// The unit in which the network counts values, and `huber` errors. By default the mean size of
  /// the rewards other than 0, renewed when that grows eightfold; with `own` or `weights`, 1.
  std::optional<double> reward_scale{};
};

/// Value iteration for a model that can only be simulated. Each iteration draws new transitions
/// under random actions, and fits the network to their backups under the last iteration's network.
/// Unless the settings' `episodes` say otherwise, a Simulator takes each from a scattered state.
struct NeuralFittedValueIteration {
  NetworkOptions network{};
  /// For each iteration.
  std::int32_t samples = 2000;
  std::int32_t updates = 200;
  std::int32_t batch_size = 64;
};

/// A manager and a worker, each a Dqn (after Dayan and Hinton, 1993, and Vezhnevets et al., 2017).
/// A goal is a direction: up or down one entry of the observation's vector. The manager picks one
/// every `period` steps and gets the task's rewards. The worker gets only the cosine between its
/// move and the goal. The learned policy asks the manager at every step, so it needs no memory.
struct Feudal {
  Dqn levels{};
  std::int32_t period = 8;
  double worker_discount = 0.8;
  /// The settings' epsilon is the manager's.
  double worker_epsilon = 0.1;
};

}  // namespace bellmanite::learn

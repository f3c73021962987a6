#pragma once

// The networks of an agent, and what AlphaZero and MuZero each do with them.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bellmanite/search/agent.hpp"
#include "network/adam.hpp"
#include "network/network.hpp"
#include "search/self_play/replay.hpp"
#include "search/tree.hpp"

namespace bellmanite::search::detail {

using network::Floats;
using network::Network;

struct Blueprint {
  network::Shape shape;
  /// The output that is a value or a reward, if there is one. Such a network starts at 0.
  std::optional<std::int32_t> in_units{};
};

/// For a network that sees the game's observations.
network::Shape observing_shape(const Game& game, const Settings& settings, std::int32_t outputs);

class Brain {
 public:
  Brain(const Game& game, std::span<const Blueprint> blueprints, std::uint64_t seed);

  /// Buffers for running one of the networks.
  [[nodiscard]] Network runner(std::size_t index, std::int32_t rows) const {
    return {parts_[index].blueprint.shape, rows};
  }
  [[nodiscard]] const Floats& trained(std::size_t index) const { return parts_[index].trained; }
  /// The running mean of those, which searches use.
  [[nodiscard]] const Floats& averaged(std::size_t index) const { return parts_[index].averaged; }
  [[nodiscard]] std::vector<Floats> new_gradients() const;
  [[nodiscard]] std::int64_t updates() const { return parts_[0].adam.steps; }

  /// What an output of 1 stands for. It follows the size of the returns.
  [[nodiscard]] double unit() const { return unit_; }
  /// Changes the unit after these moves, and the networks so that they say what they said.
  void follow_scale(std::span<const PlayedMove> moves);
  /// Fills in a leaf from the outputs of a prediction: the value, and a logit for each action.
  void read_prediction(const float* outputs, Leaf& leaf) const;

  void descend(std::span<const Floats> gradients, double step_size);
  void transfer(Archive& archive);

 private:
  struct Part {
    Blueprint blueprint;
    Network layout;
    Floats trained;
    Floats averaged;
    network::Adam adam;
  };

  const network::Kernels& kernels_ = kernels::table_for<network::Kernels>();
  std::vector<Part> parts_;
  std::optional<double> largest_return_;
  double unit_;
  /// Of the rewards other than 0, and the running mean size of the values.
  double reward_sizes_ = 0;
  double rewards_ = 0;
  double value_size_ = 0;
};

void add_to(Floats& sum, const Floats& term);

struct Mean {
  double sum = 0;
  double count = 0;

  void add(double term) { *this += {term, 1}; }
  void operator+=(const Mean& other) {
    sum += other.sum;
    count += other.count;
  }
  [[nodiscard]] double get() const { return count > 0 ? sum / count : std::nan(""); }
};

struct Losses {
  Mean policy;
  Mean value;
  Mean reward;
  /// What the gradient is of.
  double weighted = 0;
};

/// Moves from the replay, each seen through one of the game's symmetries.
class Lesson {
 public:
  Lesson(const Game& game, const Brain& brain, const MoveReplay& replay);

  /// Null is the identity.
  [[nodiscard]] const Symmetry* draw_symmetry(Random& random) const;
  void observe(std::int64_t move, const Symmetry* symmetry, float* inputs);
  [[nodiscard]] static ActionIndex turn(ActionIndex action, const Symmetry* symmetry) {
    return symmetry != nullptr ? symmetry->actions[action] : action;
  }

  /// These return, or write, the gradient of `weight` times a loss, and count it in `losses`.
  float fit_number(float output, double target, float weight, Mean& loss);
  void fit_prediction(std::int64_t move, const Symmetry* symmetry, const float* outputs,
                      float weight, float* slopes);

  const MoveReplay& replay;
  Losses losses;

 private:
  const Game& game_;
  const Brain& brain_;
  std::vector<float> plain_;
};

/// Runs the networks for searches. For one thread.
class Guide : public Appraiser {
 public:
  /// What the trees are to search in.
  [[nodiscard]] virtual const Game& world() const = 0;
  /// The states there that stand for these of the game. They last until the next call.
  virtual std::span<double> roots(std::span<const double> states) = 0;
};

/// Works out gradients. For one thread.
class Coach {
 public:
  virtual ~Coach() = default;
  /// Draws its rows, and writes each network's gradient of `weight` times their summed losses.
  virtual void teach(Lesson& lesson, Random& random, float weight, std::span<Floats> gradients) = 0;
};

/// The game and the brain must outlive what it makes.
class Design {
 public:
  virtual ~Design() = default;
  [[nodiscard]] virtual std::vector<Blueprint> blueprints(const Settings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Guide> guide(const Brain& brain,
                                                     std::int32_t rows) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Coach> coach(const Brain& brain,
                                                     std::int32_t rows) const = 0;
  [[nodiscard]] virtual bool needs_alternation() const = 0;
};

std::unique_ptr<Design> design_of(const Game& game, const AlphaZero& method);
std::unique_ptr<Design> design_of(const Game& game, const MuZero& method);

}  // namespace bellmanite::search::detail

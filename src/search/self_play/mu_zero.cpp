// MuZero has three networks. The representation takes an observation to a latent vector. The
// dynamics take one and an action to a change of it, and the reward. The prediction takes one to
// the value and the logits. Every latent vector is scaled to a root mean square of 1.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "search/self_play/brain.hpp"

namespace bellmanite::search::detail {
namespace {

constexpr std::size_t kRepresentation = 0;
constexpr std::size_t kDynamics = 1;
constexpr std::size_t kPrediction = 2;

float mean_product(const float* left, const float* right, std::int64_t size) {
  std::array<float, network::kLine> sums{};
  for (std::int64_t at = 0; at < size; at += network::kLine) {
    for (std::int32_t lane = 0; lane < network::kLine; ++lane) {
      sums[lane] += left[at + lane] * right[at + lane];
    }
  }
  return std::reduce(sums.begin(), sums.end()) / static_cast<float>(size);
}

/// Writes `outputs`, plus `base` unless that is null, as a latent vector. Returns the factor.
float write_latent(const float* outputs, const float* base, std::int64_t size, float* latent) {
  constexpr float kFloor = 1e-6F;
  std::copy_n(outputs, size, latent);
  if (base != nullptr) std::transform(latent, latent + size, base, latent, std::plus());
  const float factor = 1 / std::sqrt(mean_product(latent, latent, size) + kFloor);
  for (std::int64_t at = 0; at < size; ++at) latent[at] *= factor;
  return factor;
}

/// The gradient by a latent vector becomes that by what was scaled to it.
void unscale_slopes(const float* latent, float factor, std::int64_t size, float* slopes) {
  const float along = mean_product(slopes, latent, size);
  for (std::int64_t at = 0; at < size; ++at)
    slopes[at] = factor * (slopes[at] - along * latent[at]);
}

void write_one_hot(ActionIndex action, ActionIndex actions, float* inputs) {
  std::fill_n(inputs, actions, 0.0F);
  inputs[action] = 1;
}

/// All that a tree knows: how many actions and players there are, and any bound on returns. A state
/// is the player to move, the action that is still to be applied, and a latent vector. The guide
/// applies it, for a whole batch.
class LatentWorld final : public Game {
 public:
  static constexpr std::size_t kPlayer = 0;
  static constexpr std::size_t kAction = 1;
  static constexpr std::size_t kLatent = 2;
  static constexpr double kNoAction = -1;

  LatentWorld(const Rules& real, std::int32_t latent)
      : Game({.num_actions = real.num_actions,
              .state_size = static_cast<std::int32_t>(kLatent) + latent,
              .players = real.players,
              .largest_return = real.largest_return}) {}

  void start(std::span<double> state, Random& /*random*/) const override {
    std::ranges::fill(state, 0);
  }
  [[nodiscard]] std::int32_t player(std::span<const double> state) const override {
    return static_cast<std::int32_t>(state[kPlayer]);
  }
  std::int32_t actions(std::span<const double> /*state*/,
                       std::span<ActionIndex> out) const override {
    std::iota(out.begin(), out.end(), 0);
    return rules().num_actions;
  }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    state[kPlayer] = rules().players - 1 - state[kPlayer];
    state[kAction] = action;
    return {};
  }
};

class MuZeroGuide final : public Guide {
 public:
  MuZeroGuide(const Game& game, const MuZero& method, const Brain& brain, std::int32_t rows)
      : game_(game),
        brain_(brain),
        world_(game.rules(), method.latent),
        size_(method.latent),
        width_(size_ + game.rules().num_actions),
        representation_(brain.runner(kRepresentation, rows)),
        dynamics_(brain.runner(kDynamics, rows)),
        prediction_(brain.runner(kPrediction, rows)),
        inputs_(rows * std::max<std::int64_t>(width_, game.observation_size())),
        latents_(rows * size_) {}

  [[nodiscard]] const Game& world() const override { return world_; }

  std::span<double> roots(std::span<const double> states) override {
    const std::size_t state_size = game_.rules().state_size;
    const std::size_t seen = game_.observation_size();
    const auto rows = static_cast<std::int32_t>(states.size() / state_size);
    const auto state = [&](std::size_t row) {
      return states.subspan(row * state_size, state_size);
    };
    for (std::int32_t row = 0; row < rows; ++row) {
      game_.observe(state(row), inputs_.all().subspan(row * seen, seen));
    }
    const float* outputs =
        representation_.forward(brain_.averaged(kRepresentation), inputs_.data(), rows);
    roots_.clear();
    for (std::int32_t row = 0; row < rows; ++row) {
      write_latent(outputs + row * size_, nullptr, size_, latents_.data());
      roots_.insert(roots_.end(),
                    {side_of(game_, state(row)) > 0 ? 0.0 : 1.0, LatentWorld::kNoAction});
      roots_.insert(roots_.end(), latents_.data(), latents_.data() + size_);
    }
    return roots_;
  }

  void appraise(std::span<Leaf> leaves) override {
    const auto rows = static_cast<std::int32_t>(leaves.size());
    // Trees begin together, so a batch has only roots or none.
    if (leaves[0].state[LatentWorld::kAction] == LatentWorld::kNoAction) {
      for (std::int32_t row = 0; row < rows; ++row) {
        read_latent(leaves[row], latents_.data() + row * size_);
      }
    } else {
      apply_actions(leaves);
    }
    const float* outputs = prediction_.forward(brain_.averaged(kPrediction), latents_.data(), rows);
    for (Leaf& leaf : leaves) {
      brain_.read_prediction(outputs, leaf);
      outputs += prediction_.output_stride();
    }
  }

 private:
  static void read_latent(const Leaf& leaf, float* latent) {
    std::ranges::transform(leaf.state.subspan(LatentWorld::kLatent), latent,
                           [](double number) { return static_cast<float>(number); });
  }

  void apply_actions(std::span<Leaf> leaves) {
    const auto rows = static_cast<std::int32_t>(leaves.size());
    for (std::int32_t row = 0; row < rows; ++row) {
      float* inputs = inputs_.data() + row * width_;
      read_latent(leaves[row], inputs);
      write_one_hot(static_cast<ActionIndex>(leaves[row].state[LatentWorld::kAction]),
                    game_.rules().num_actions, inputs + size_);
    }
    const float* outputs = dynamics_.forward(brain_.averaged(kDynamics), inputs_.data(), rows);
    for (std::int32_t row = 0; row < rows; ++row, outputs += dynamics_.output_stride()) {
      float* latent = latents_.data() + row * size_;
      write_latent(outputs, inputs_.data() + row * width_, size_, latent);
      std::copy_n(latent, size_, &leaves[row].state[LatentWorld::kLatent]);
      leaves[row].reward = brain_.unit() * outputs[size_];
    }
  }

  const Game& game_;
  const Brain& brain_;
  LatentWorld world_;
  std::int64_t size_;
  std::int64_t width_;
  Network representation_;
  Network dynamics_;
  Network prediction_;
  Floats inputs_;
  Floats latents_;
  std::vector<double> roots_;
};

/// Arrays have a block of rows for each step of the unrolling, from step 0.
class MuZeroCoach final : public Coach {
 public:
  MuZeroCoach(const Game& game, const MuZero& method, const Brain& brain, std::int32_t rows)
      : brain_(brain),
        method_(method),
        rows_(rows),
        all_rows_(rows * (method.unroll + 1)),
        size_(method.latent),
        actions_(game.rules().num_actions),
        width_(size_ + actions_),
        seen_(game.observation_size()),
        representation_(brain.runner(kRepresentation, rows)),
        later_representation_(brain.runner(kRepresentation, all_rows_ - rows)),
        dynamics_(method.unroll, brain.runner(kDynamics, rows)),
        prediction_(brain.runner(kPrediction, all_rows_)),
        samples_(all_rows_),
        observations_(all_rows_ * seen_),
        dynamics_inputs_(all_rows_ * width_),
        latents_(all_rows_ * size_),
        slopes_(all_rows_ * size_),
        passed_back_(rows * size_),
        step_gradient_(dynamics_[0].size()) {}

  void teach(Lesson& lesson, Random& random, float weight, std::span<Floats> gradients) override {
    const float later_weight = weight / static_cast<float>(method_.unroll);
    draw(lesson, random);
    unroll(lesson, later_weight);
    predict(lesson, weight, later_weight, gradients[kPrediction]);
    if (method_.consistency > 0) draw_together(lesson, later_weight);
    roll_back(gradients);
  }

 private:
  struct Sample {
    /// Nothing past the end of what is known.
    std::optional<std::int64_t> move;
    /// Once an episode has terminated, any action earns 0.
    bool has_ended = false;
    const Symmetry* symmetry = nullptr;
    float factor = 0;
  };

  float* latent(std::int64_t row) { return latents_.data() + row * size_; }
  float* slopes(std::int64_t row) { return slopes_.data() + row * size_; }
  float* dynamics_input(std::int64_t row) { return dynamics_inputs_.data() + row * width_; }

  void draw(Lesson& lesson, Random& random) {
    for (std::int64_t row = 0; row < all_rows_; ++row) {
      Sample& sample = samples_[row];
      if (row < rows_) {
        sample = {lesson.replay.draw(random), false, lesson.draw_symmetry(random)};
      } else if (sample = samples_[row - rows_]; sample.move) {
        sample.has_ended = lesson.replay.move(*sample.move).event == learn::Event::kTerminated;
        sample.move = lesson.replay.next(*sample.move);
      }
      if (sample.move && (row < rows_ || method_.consistency > 0)) {
        lesson.observe(*sample.move, sample.symmetry, observations_.data() + row * seen_);
      }
      const ActionIndex action =
          sample.move ? Lesson::turn(lesson.replay.move(*sample.move).action, sample.symmetry)
                      : random.below(actions_);
      write_one_hot(action, actions_, dynamics_input(row) + size_);
    }
  }

  /// Makes all latent vectors, and the gradient by each predicted reward.
  void unroll(Lesson& lesson, float weight) {
    const float* first =
        representation_.forward(brain_.trained(kRepresentation), observations_.data(), rows_);
    for (std::int64_t row = 0; row < rows_; ++row) {
      samples_[row].factor = write_latent(first + row * size_, nullptr, size_, latent(row));
    }
    for (std::int64_t begin = 0; Network& step : dynamics_) {
      const std::int64_t end = begin + rows_;
      for (auto row = begin; row < end; ++row) std::copy_n(latent(row), size_, dynamics_input(row));
      const float* outputs = step.forward(brain_.trained(kDynamics), dynamics_input(begin), rows_);
      for (std::int64_t row = begin, at = 0; row < end; ++row, at += step.output_stride()) {
        const Sample& sample = samples_[row];
        samples_[row + rows_].factor =
            write_latent(outputs + at, latent(row), size_, latent(row + rows_));
        const double reward = sample.move ? lesson.replay.move(*sample.move).reward : 0;
        step.output_gradient()[at + size_] =
            sample.move || sample.has_ended
                ? lesson.fit_number(outputs[at + size_], reward, weight, lesson.losses.reward)
                : 0;
      }
      begin = end;
    }
  }

  /// Begins the gradient by each latent vector.
  void predict(Lesson& lesson, float first_weight, float later_weight, Floats& gradient) {
    const Floats& weights = brain_.trained(kPrediction);
    const float* outputs = prediction_.forward(weights, latents_.data(), all_rows_);
    float* out = prediction_.output_gradient();
    std::fill_n(out, std::int64_t{all_rows_} * prediction_.output_stride(), 0.0F);
    for (std::int64_t row = 0, at = 0; row < all_rows_; ++row, at += prediction_.output_stride()) {
      const Sample& sample = samples_[row];
      const float weight = row < rows_ ? first_weight : later_weight;
      if (sample.move) {
        lesson.fit_prediction(*sample.move, sample.symmetry, outputs + at, weight, out + at);
      } else if (sample.has_ended) {
        out[at] = lesson.fit_number(outputs[at], 0, weight, lesson.losses.value);
      }
    }
    prediction_.backward(weights, latents_.data(), all_rows_, gradient);
    prediction_.input_gradient(weights, all_rows_, method_.latent, slopes_.data());
  }

  /// The mean squared distance to the representation of what was observed, which is held fixed.
  void draw_together(Lesson& lesson, float weight) {
    const float* outputs = later_representation_.forward(
        brain_.trained(kRepresentation), observations_.data() + rows_ * seen_, all_rows_ - rows_);
    const auto pull = static_cast<float>(2 * method_.consistency * weight / method_.latent);
    float* target = passed_back_.data();
    for (std::int64_t row = rows_; row < all_rows_; ++row, outputs += size_) {
      if (!samples_[row].move) continue;
      write_latent(outputs, nullptr, size_, target);
      const float* from = latent(row);
      float* to = slopes(row);
      for (std::int64_t at = 0; at < size_; ++at) to[at] += pull * (from[at] - target[at]);
      // Both have a mean square of 1.
      lesson.losses.weighted += pull * method_.latent * (1 - mean_product(from, target, size_));
    }
  }

  /// Passes the gradients by a block of latent vectors to the network that made them.
  void hand_to(Network& maker, std::int64_t begin) {
    for (std::int64_t row = begin; row < begin + rows_; ++row) {
      unscale_slopes(latent(row), samples_[row].factor, size_, slopes(row));
      std::copy_n(slopes(row), size_,
                  maker.output_gradient() + (row - begin) * maker.output_stride());
    }
  }

  void roll_back(std::span<Floats> gradients) {
    const Floats& weights = brain_.trained(kDynamics);
    std::ranges::fill(gradients[kDynamics].all(), 0.0F);
    for (std::int64_t step = method_.unroll; step-- > 0;) {
      const std::int64_t begin = step * rows_;
      hand_to(dynamics_[step], begin + rows_);
      dynamics_[step].backward(weights, dynamics_input(begin), rows_, step_gradient_);
      add_to(gradients[kDynamics], step_gradient_);
      dynamics_[step].input_gradient(weights, rows_, method_.latent, passed_back_.data());
      float* earlier = slopes(begin);
      const float* later = slopes(begin + rows_);
      const float* through = passed_back_.data();
      for (std::int64_t at = 0; at < rows_ * size_; ++at) earlier[at] += later[at] + through[at];
    }
    hand_to(representation_, 0);
    representation_.backward(brain_.trained(kRepresentation), observations_.data(), rows_,
                             gradients[kRepresentation]);
  }

  const Brain& brain_;
  MuZero method_;
  std::int32_t rows_;
  std::int32_t all_rows_;
  std::int64_t size_;
  ActionIndex actions_;
  std::int64_t width_;
  std::int64_t seen_;
  Network representation_;
  Network later_representation_;
  std::vector<Network> dynamics_;
  Network prediction_;
  std::vector<Sample> samples_;
  Floats observations_;
  Floats dynamics_inputs_;
  Floats latents_;
  Floats slopes_;
  Floats passed_back_;
  Floats step_gradient_;
};

class MuZeroDesign final : public Design {
 public:
  MuZeroDesign(const Game& game, const MuZero& method) : game_(game), method_(method) {
    check_between("latent", method.latent, network::kLine, 4096);
    if (method.latent % network::kLine != 0) refuse("latent must be a multiple of 16");
    check_between("unroll", method.unroll, 1, 100);
    check_between("consistency", method.consistency, 0, 1e6);
  }

  [[nodiscard]] std::vector<Blueprint> blueprints(const Settings& settings) const override {
    const std::vector<std::int32_t>& hidden = *settings.hidden;
    const std::int32_t size = method_.latent;
    const ActionIndex actions = game_.rules().num_actions;
    return {{observing_shape(game_, settings, size)},
            {{.input = {.channels = size + actions}, .hidden = hidden, .outputs = size + 1}, size},
            {{.input = {.channels = size}, .hidden = hidden, .outputs = 1 + actions}, 0}};
  }
  [[nodiscard]] std::unique_ptr<Guide> guide(const Brain& brain, std::int32_t rows) const override {
    return std::make_unique<MuZeroGuide>(game_, method_, brain, rows);
  }
  [[nodiscard]] std::unique_ptr<Coach> coach(const Brain& brain, std::int32_t rows) const override {
    return std::make_unique<MuZeroCoach>(game_, method_, brain, rows);
  }
  [[nodiscard]] bool needs_alternation() const override { return game_.rules().players > 1; }

 private:
  const Game& game_;
  MuZero method_;
};

}  // namespace

std::unique_ptr<Design> design_of(const Game& game, const MuZero& method) {
  return std::make_unique<MuZeroDesign>(game, method);
}

}  // namespace bellmanite::search::detail

// AlphaZero has one network, from an observation to the value and the logits.

#include "search/self_play/brain.hpp"

namespace bellmanite::search::detail {
namespace {

class AlphaZeroGuide final : public Guide {
 public:
  AlphaZeroGuide(const Game& game, const Brain& brain, std::int32_t rows)
      : game_(game),
        brain_(brain),
        network_(brain.runner(0, rows)),
        inputs_(std::int64_t{rows} * game.observation_size()) {}

  [[nodiscard]] const Game& world() const override { return game_; }
  std::span<double> roots(std::span<const double> states) override {
    roots_.assign(states.begin(), states.end());
    return roots_;
  }
  void appraise(std::span<Leaf> leaves) override {
    const std::size_t size = game_.observation_size();
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      game_.observe(leaves[row].state, inputs_.all().subspan(row * size, size));
    }
    const float* outputs = network_.forward(brain_.averaged(0), inputs_.data(),
                                            static_cast<std::int32_t>(leaves.size()));
    for (Leaf& leaf : leaves) {
      brain_.read_prediction(outputs, leaf);
      outputs += network_.output_stride();
    }
  }

 private:
  const Game& game_;
  const Brain& brain_;
  Network network_;
  Floats inputs_;
  std::vector<double> roots_;
};

class AlphaZeroCoach final : public Coach {
 public:
  AlphaZeroCoach(const Game& game, const Brain& brain, std::int32_t rows)
      : brain_(brain),
        size_(game.observation_size()),
        network_(brain.runner(0, rows)),
        inputs_(rows * size_),
        samples_(rows) {}

  void teach(Lesson& lesson, Random& random, float weight, std::span<Floats> gradients) override {
    const auto rows = static_cast<std::int32_t>(samples_.size());
    for (std::int64_t row = 0; row < rows; ++row) {
      samples_[row] = {lesson.replay.draw(random), lesson.draw_symmetry(random)};
      lesson.observe(samples_[row].first, samples_[row].second, inputs_.data() + row * size_);
    }
    const float* outputs = network_.forward(brain_.trained(0), inputs_.data(), rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t at = row * network_.output_stride();
      lesson.fit_prediction(samples_[row].first, samples_[row].second, outputs + at, weight,
                            network_.output_gradient() + at);
    }
    network_.backward(brain_.trained(0), inputs_.data(), rows, gradients[0]);
  }

 private:
  const Brain& brain_;
  std::int64_t size_;
  Network network_;
  Floats inputs_;
  std::vector<std::pair<std::int64_t, const Symmetry*>> samples_;
};

class AlphaZeroDesign final : public Design {
 public:
  explicit AlphaZeroDesign(const Game& game) : game_(game) {}

  [[nodiscard]] std::vector<Blueprint> blueprints(const Settings& settings) const override {
    return {{observing_shape(game_, settings, 1 + game_.rules().num_actions), 0}};
  }
  [[nodiscard]] std::unique_ptr<Guide> guide(const Brain& brain, std::int32_t rows) const override {
    return std::make_unique<AlphaZeroGuide>(game_, brain, rows);
  }
  [[nodiscard]] std::unique_ptr<Coach> coach(const Brain& brain, std::int32_t rows) const override {
    return std::make_unique<AlphaZeroCoach>(game_, brain, rows);
  }
  [[nodiscard]] bool needs_alternation() const override { return false; }

 private:
  const Game& game_;
};

}  // namespace

std::unique_ptr<Design> design_of(const Game& game, const AlphaZero& /*method*/) {
  return std::make_unique<AlphaZeroDesign>(game);
}

}  // namespace bellmanite::search::detail

#include <algorithm>
#include <numeric>

#include "bellmanite/search/games.hpp"
#include "learn/model_simulator.hpp"
#include "search/checks.hpp"
#include "search/live_game.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

using learn::detail::ModelSimulator;

bool has_chance(const ModelSimulator* simulator) {
  if (simulator == nullptr) return true;
  const Model& model = simulator->model();
  for (PairIndex pair = 0; pair < model.first_pair[model.num_states()]; ++pair) {
    if (model.transitions.row(pair).length > 1) return true;
  }
  return false;
}

Rules simulator_rules(const learn::Simulator& simulator) {
  const learn::Spaces& spaces = simulator.spaces();
  return {.num_actions = spaces.num_actions,
          .state_size = simulator.state_size(),
          .chance = has_chance(ModelSimulator::behind(simulator)),
          .shape = NetworkView::shape(spaces),
          .max_episode_steps = simulator.max_episode_steps()};
}

class SimulatorGame final : public Game {
 public:
  explicit SimulatorGame(std::shared_ptr<const learn::Simulator> simulator)
      : Game(simulator_rules(*simulator)),
        simulator_(std::move(simulator)),
        of_model_(ModelSimulator::behind(*simulator_)),
        view_(simulator_->spaces()) {}

  void start(std::span<double> state, Random& random) const override {
    simulator_->start(state, random);
  }
  void scatter(std::span<double> state, Random& random) const override {
    simulator_->scatter(state, random);
  }
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override {
    if (of_model_ != nullptr) return model_actions(static_cast<StateIndex>(state[0]), out);
    std::iota(out.begin(), out.end(), 0);
    if (!simulator_->spaces().masked) return rules().num_actions;
    learn::ObservationBuffer buffer(simulator_->spaces());
    const learn::Observation seen = buffer.observe(*simulator_, state);
    const auto dropped = std::ranges::remove_if(out, [&](auto it) { return !seen.allows(it); });
    return static_cast<std::int32_t>(out.size() - dropped.size());
  }
  Transition advance(std::span<double> state, ActionIndex action, Random& random) const override {
    // A model draws even where there is one outcome.
    Random spare = random;
    return simulator_->advance(state, action, rules().chance ? random : spare);
  }
  void observe(std::span<const double> state, std::span<float> inputs) const override {
    learn::ObservationBuffer buffer(simulator_->spaces());
    view_.write(buffer.observe(*simulator_, state), inputs);
  }
  [[nodiscard]] bool admits(std::span<const double> state) const override {
    if (of_model_ == nullptr) return simulator_->admits(state);
    return is_position(state[0], of_model_->model().num_states());
  }
  void check_direction(bool minimize) const override {
    if (of_model_ != nullptr) of_model_->check_direction(minimize);
  }

 private:
  [[nodiscard]] std::int32_t model_actions(StateIndex state, std::span<ActionIndex> out) const {
    if (of_model_->ends_in(state)) return 0;
    const Model& model = of_model_->model();
    std::int32_t count = 0;
    for (std::int64_t choice = 0; choice < model.num_pairs(state); ++choice) {
      if (of_model_->available(model.first_pair[state] + choice)) {
        out[count++] = model.action_at(state, choice);
      }
    }
    return count;
  }

  std::shared_ptr<const learn::Simulator> simulator_;
  const ModelSimulator* of_model_;
  NetworkView view_;
};

}  // namespace
}  // namespace detail

std::shared_ptr<const Game> game_of(const learn::Task& task) {
  auto simulator = std::dynamic_pointer_cast<const learn::Simulator>(task.environment);
  if (!task.environment) detail::refuse("a game needs an environment");
  if (!simulator) return std::make_shared<detail::LiveGame>(task.environment);
  return std::make_shared<detail::SimulatorGame>(std::move(simulator));
}

}  // namespace bellmanite::search

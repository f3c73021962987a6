#include "bellmanite/learn.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "bellmanite/errors.hpp"
#include "bellmanite/problems.hpp"
#include "bellmanite/solve.hpp"

namespace bellmanite::learn {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// A user's simulator: from cell 0 to cell 3, seen as one lit pixel. Action 2 is never available.
class Corridor final : public Simulator {
 public:
  explicit Corridor(bool numbered)
      : Simulator({.num_actions = 3,
                   .num_states = numbered ? 4 : 0,
                   .shape = {2, 2},
                   .pixels = true,
                   .masked = true},
                  1, 5) {}

  void start(std::span<double> state, Random& /*random*/) const override { state[0] = 0; }
  Transition advance(std::span<double> state, ActionIndex action,
                     Random& /*random*/) const override {
    EXPECT_TRUE(action == 1 || (action == 0 && state[0] > 0));
    state[0] += 2 * action - 1;
    return {state[0] == 3 ? 1.0 : 0.0, state[0] == 3};
  }
  void observe(std::span<const double> state, Sensors& sensors) const override {
    sensors.state = static_cast<StateIndex>(state[0]);
    std::ranges::fill(sensors.pixels, 0);
    sensors.pixels[sensors.state] = 1;
    sensors.mask[0] = state[0] > 0 ? 1 : 0;
    sensors.mask[2] = 0;
  }
};

TEST(Learn, AUsersSimulatorServesTablesAndFeatures) {
  const Settings settings{.discount = 0.5, .step_size = 1, .epsilon = 1};
  const Agent agent = q_learning(std::make_shared<Corridor>(true), settings, {.steps = 500});
  EXPECT_THAT(agent.value_function().values(), testing::ElementsAre(0.25, 0.5, 1, 0));

  const FeatureFunction lit{4, [](const Observation& seen, std::span<double> features) {
                              std::ranges::copy(seen.pixels, features.begin());
                            }};
  const Fit fit = lspi(std::make_shared<Corridor>(false), lit,
                       {.discount = 0.5, .samples = 300, .episodes = Episodes{}});
  const std::array<std::uint8_t, 4> second{0, 1, 0, 0};
  EXPECT_TRUE(fit.converged);
  EXPECT_THAT(fit.value_function.q({.pixels = second}),
              Pointwise(DoubleNear(1e-9), {0.125, 0.5, 0.0}));
}

TEST(Learn, QLearningFindsThePathAlongTheCliff) {
  const Mdp cliff = cliff_walking();
  const ValueFunction learned =
      q_learning(cliff, {.discount = 1}, {.steps = 50'000}).value_function();
  EXPECT_NEAR(*evaluate(cliff, learned.policy(), Total()).initial_value(), -13, 1e-4);
  EXPECT_EQ(learned.grade().regret, 0);
}

TEST(Learn, ExactMethodsGiveTheKnownValues) {
  const Mdp rooms = four_rooms({.goal_reward = 0.9});
  const OptionModel model = option_model(rooms, hallway_options(), 0.9);
  EXPECT_NEAR(*solve(model.mdp, Discounted::by_pair(model.discounts)).initial_value(), 0.0837984073,
              1e-7);

  const ExactPrediction boyan(boyan_chain(), Polynomial{1}, {.discount = 1});
  for (const ValueFunction& line :
       {boyan.td_fixed_point(), boyan.least_residual(), boyan.best_fit()}) {
    EXPECT_THAT(line.weights(), Pointwise(DoubleNear(1e-4), {-12.0, -12.0}));
  }
  EXPECT_NEAR(fitted_value_iteration(chain_walk(), Polynomial{3}, {.discount = 0.9})
                  .value_function.value({.state = 0}),
              8.1, 1e-3);

  const std::vector<StateIndex> states{0, 0, 0};
  const std::vector<StateIndex> next{0, 1, 1};
  const std::vector<double> rewards{1, 2, 4};
  const EstimatedModel found =
      estimate_model({Labels::range(2), Labels::range(2), states, states, rewards, next});
  EXPECT_NEAR(solve(found.mdp, Total()).values[0], 3.5, 1e-5);
  EXPECT_THAT(found.uncovered_actions, testing::ElementsAre(1));
}

struct Case {
  Task task;
  Algorithm method;
};

std::vector<Case> every_method() {
  const Task random = problems::garnet({.num_states = 5, .num_actions = 2, .branching = 2});
  const std::vector<Option> options{{"on", {0, 1, 2}, {0, 1, 0, 1, kNoAction}}};
  const TileCoding tiles{.tilings = 3, .tiles = {2}, .max_features = 16};
  return {{random, MonteCarlo{}},
          {random, Td{.n = 3}},
          {random, Td{.policy = DeterministicPolicy{0, 1, 0, 1, 0}, .traces = {0.5}}},
          {problems::delivery_robot(), QLearning{}},
          {std::make_shared<Corridor>(true), DoubleQLearning{}},
          {random, Sarsa{{0.5}}},
          {windy_grid(), ExpectedSarsa{}},
          {random, DynaQ{2}},
          {random, PrioritizedSweeping{2}},
          {random, SmdpQLearning{options}},
          {random, IntraOptionQLearning{options, false}},
          {cart_pole(), LinearTd{.features = Polynomial{}, .traces = {0.5}}},
          {random, Tdc{.features = RadialBasis{}, .behavior = Uniform{}}},
          {mountain_car(), Lstd{.features = Fourier{1}, .lambda = 0.5}},
          {random, ResidualGradient{.features = Aggregation{{0, 0, 1, 1, 2}}}},
          {acrobot(), LinearSarsa{tiles}},
          {mountain_car(), LinearSarsa{TileCoding{.tiles = {1}}}},
          {mountain_car(), LinearSarsa{tiles, {0.5}}}};
}

TEST(Learn, ACheckpointGoesOnExactly) {
  for (const auto& [task, method] : every_method()) {
    SCOPED_TRACE(method.index());
    const Agent first = train(task, method, {}, {.steps = 1234});
    Agent resumed(task, method, {}, first.checkpoint());
    Agent kept = train(task, method, {}, {.steps = 1234});
    train(std::array{&resumed, &kept}, {.steps = 500, .threads = 2});
    EXPECT_THAT(resumed.checkpoint().numbers,
                Pointwise(testing::NanSensitiveDoubleEq(), kept.checkpoint().numbers));
    EXPECT_EQ(resumed.checkpoint().integers, kept.checkpoint().integers);
  }
}

TEST(Learn, ADamagedCheckpointIsRefusedOrHarmless) {
  Random random(0);
  int refused = 0;
  for (const auto& [task, method] : every_method()) {
    if (task.environment->spaces().pixels) continue;  // The corridor admits any state.
    const Checkpoint sound = train(task, method, {}, {.steps = 25, .points = 1}).checkpoint();
    for (std::size_t at = 0; at < sound.integers.size(); ++at) {
      Checkpoint damaged = sound;
      damaged.integers[at] = std::array{-1, 0, 1, 3, 1 << 30}[random.below(5)];
      damaged.numbers[random.below(static_cast<int>(sound.numbers.size()))] *= -1e3;
      try {
        Agent agent(task, method, {}, damaged);
        agent.train({.steps = 30, .points = 1});
        EXPECT_GE(agent.steps(), 30);
      } catch (const InputError&) {
        ++refused;
      } catch (const DivergenceError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace bellmanite::learn

#include "bellmanite/problems.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "bellmanite/bellman.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/solve.hpp"

namespace bellmanite::problems {
namespace {

/// The references have six decimals.
constexpr double kPrinted = 1e-6;
/// Long enough to stand in for an undiscounted episode.
const FiniteHorizon kEpisode(1000);

Solution optimum(const Mdp& mdp, const Criterion& criterion) {
  return solve(mdp, criterion, {.atol = 1e-8});
}

Solution random_walk(const Mdp& mdp, const Criterion& criterion) {
  return evaluate(mdp, uniform_policy(mdp), criterion, {.atol = 1e-8});
}

void expect_values(const Solution& solution, const std::vector<double>& expected) {
  ASSERT_EQ(solution.values.size(), expected.size());
  for (StateIndex state = 0; state < solution.mdp.num_states(); ++state) {
    EXPECT_NEAR(solution.values[state], expected[state], kPrinted)
        << solution.mdp.states()[state].text();
  }
}

void expect_error(const std::function<Mdp()>& make, const std::string& part) {
  try {
    make();
    ADD_FAILURE() << "no error, expected: " << part;
  } catch (const InputError& error) {
    EXPECT_TRUE(std::string(error.what()).find(part) != std::string::npos) << error.what();
  }
}

TEST(DeliveryRobot, WaitsForAnElevatorThatIsRarelyFull) {
  const Solution best = optimum(delivery_robot(), Discounted(0.9));
  const double waiting = (-1 + 0.9 * 0.7 * 19) / (1 - 0.9 * 0.3);
  expect_values(best, {waiting, 17, 19, 0});
  EXPECT_EQ(best.action("lobby"), Label("call_elevator"));
  EXPECT_EQ(best.action("landing"), Label("take_stairs"));
  EXPECT_NEAR(best.initial_value().value_or(0), waiting, kPrinted);
}

TEST(DeliveryRobot, TakesTheStairsWhenTheElevatorIsMostlyFull) {
  const Solution best = optimum(delivery_robot({.elevator_full = 0.9}), Discounted(0.9));
  EXPECT_EQ(best.action("lobby"), Label("take_stairs"));
  EXPECT_NEAR(best.value("lobby"), -3 + 0.9 * 17, kPrinted);
}

TEST(GridWorld, DefaultMapHasAWindingWayToTheGoal) {
  const Mdp mdp = grid_world();
  EXPECT_EQ(mdp.state_sets().at("goal"), std::vector{mdp.state_index({0, 7})});
  EXPECT_EQ(mdp.state_sets().at("pit"), std::vector{mdp.state_index({1, 7})});
  EXPECT_NEAR(optimum(mdp, kEpisode).initial_value().value_or(0), -10, kPrinted);
}

TEST(GridWorld, FourByFourUnderTheUniformPolicy) {
  expect_values(random_walk(grid_world({.map = "G...\n....\n....\n...G"}), kEpisode),
                {0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0});
}

TEST(GridWorld, FiveByFiveWithJumps) {
  const Mdp mdp = grid_world({.map = R"(
                                  .A.B.
                                  .....
                                  ...b.
                                  .....
                                  .a...)",
                              .step_reward = 0,
                              .bump_reward = -1,
                              .jump_rewards = {{'A', 10}, {'B', 5}}});
  expect_values(random_walk(mdp, Discounted(0.9)),
                {3.308996,  8.789292,  4.427619,  5.322368,  1.492179,   //
                 1.521588,  2.992318,  2.250140,  1.907572,  0.547403,   //
                 0.050822,  0.738171,  0.673113,  0.358186,  -0.403141,  //
                 -0.973592, -0.435495, -0.354882, -0.585605, -1.183075,  //
                 -1.857701, -1.345231, -1.229267, -1.422918, -1.975179});
  expect_values(optimum(mdp, Discounted(0.9)),
                {21.977485, 24.419428, 21.977485, 19.419428, 17.477485,  //
                 19.779737, 21.977485, 19.779737, 17.801763, 16.021587,  //
                 17.801763, 19.779737, 17.801763, 16.021587, 14.419428,  //
                 16.021587, 17.801763, 16.021587, 14.419428, 12.977485,  //
                 14.419428, 16.021587, 14.419428, 12.977485, 11.679737});
}

TEST(GridWorld, FourByThreeWithSlips) {
  const Mdp mdp = grid_world({.map = "...G\n.#.P\nS...",
                              .slip = 0.2,
                              .step_reward = -0.04,
                              .goal_reward = 1,
                              .pit_reward = -1});
  // The book's +1 and -1 are paid on entering, so the terminal cells themselves are worth 0.
  expect_values(optimum(mdp, kEpisode), {0.811558, 0.867808, 0.917808, 0,  //
                                         0.761558, 0.660274, 0,            //
                                         0.705308, 0.655308, 0.611416, 0.387925});
}

TEST(GridWorld, CliffWalking) {
  const Mdp mdp = grid_world({.map = "............\n............\n............\nSCCCCCCCCCCG"});
  EXPECT_NEAR(optimum(mdp, kEpisode).value({3, 0}), -13, kPrinted);
  const auto fall = mdp.find_pair(mdp.state_index({2, 5}), mdp.action_index("down"));
  const std::vector<Branch> branches = mdp.branches(fall.value_or(0));
  ASSERT_EQ(branches.size(), 1);
  EXPECT_EQ(branches[0].next_state, mdp.state_index({3, 0}));
  EXPECT_EQ(branches[0].reward, -100);
}

TEST(GridWorld, SeveralStartsAndExits) {
  const Mdp mdp = grid_world({.map = "1SS.9", .exit_rewards = {{'1', 1}, {'9', 9}}});
  EXPECT_EQ(mdp.state_sets().at("9"), std::vector{4});
  const Solution best = optimum(mdp, kEpisode);
  expect_values(best, {0, 6, 7, 8, 0});
  EXPECT_NEAR(best.initial_value().value_or(0), 6.5, kPrinted);
}

TEST(GridWorld, NamesWhatIsWrongWithAMap) {
  const auto expect = [](const GridWorldOptions& options, const std::string& part) {
    expect_error([&] { return grid_world(options); }, part);
  };
  expect({.map = " \n"}, "no cells");
  expect({.map = "##"}, "nothing but walls");
  expect({.map = "...\n.."}, "row 1: it has 2 cells");
  expect({.map = "...\n..x"}, "row 1, column 2: 'x'");
  expect({.map = ".\xc3\xa9"}, "row 0, column 1: byte 0xc3");
  expect({.map = ".CG"}, "no 'S'");
  expect({.map = "A..", .jump_rewards = {{'A', 1}}}, "needs one cell 'a'");
  expect({.jump_rewards = {{'7', 1}}}, "not a capital letter");
  expect({.exit_rewards = {{'#', 1}}}, "already has a meaning");
  expect({.exit_rewards = {{' ', 1}}}, "not a visible character");
}

TEST(CarRental, MatchesTheExactPoissonTails) {
  const Solution best = optimum(car_rental(), Discounted(0.9));
  EXPECT_NEAR(best.value({0, 0}), 421.414063, kPrinted);
  EXPECT_NEAR(best.value({10, 10}), 574.948324, kPrinted);
  EXPECT_NEAR(best.value({20, 20}), 636.989607, kPrinted);
  EXPECT_NEAR(best.value({20, 0}), 554.947706, kPrinted);
  EXPECT_NEAR(best.value({0, 20}), 567.768509, kPrinted);
  const std::vector moves{5, 5, 5, 5, 4, 4, 3, 3, 3, 3, 2, 2, 2, 2, 2, 1, 1, 1, 0, 0, 0};
  for (int cars = 0; cars <= 20; ++cars) EXPECT_EQ(best.action({20, cars}), Label(moves[cars]));
}

TEST(CarRental, PolicyIterationTakesTheTextbookSteps) {
  const Mdp mdp = car_rental();
  const Solution best =
      solve(mdp, Discounted(0.9),
            {.method = Method::kPolicyIteration,
             .initial_policy = DeterministicPolicy(mdp.num_states(), mdp.action_index(0)),
             .trace = true});
  std::vector<std::int64_t> changes;
  for (const Iterate& iterate : best.trace) {
    if (iterate.policy_changes > 0) changes.push_back(iterate.policy_changes);
  }
  EXPECT_EQ(changes, (std::vector<std::int64_t>{318, 272, 79, 8}));
}

TEST(CarRental, TakesMeansOfZeroAndFarBeyondTheLot) {
  // The first lot rents out its two cars every day, and the second is idle.
  const Mdp mdp = car_rental(
      {.max_cars = 2, .max_move = 0, .mean_requests = {1e6, 0}, .mean_returns = {1e6, 0}});
  EXPECT_NEAR(optimum(mdp, Discounted(0.5)).value({2, 1}), 40, kPrinted);
}

TEST(Gambler, MatchesTheReference) {
  const Solution best = optimum(gambler(), FiniteHorizon(200));
  EXPECT_NEAR(best.value(1), 0.002065625, 1e-9);
  EXPECT_NEAR(best.value(25), 0.16, 1e-9);
  EXPECT_NEAR(best.value(50), 0.4, 1e-9);
  EXPECT_NEAR(best.value(51), 0.403098437, 1e-9);
  EXPECT_NEAR(best.value(75), 0.64, 1e-9);
  EXPECT_NEAR(best.value(99), 0.964332967, 1e-9);
  EXPECT_EQ(best.action(50), Label(50));
}

TEST(Gambler, AFairGameIsWonInProportionToTheCapital) {
  expect_values(optimum(gambler({.goal = 5, .win_probability = 0.5}), kEpisode),
                {0, 0.2, 0.4, 0.6, 0.8, 0});
}

TEST(Forest, MatchesTheToolbox) {
  const Solution best = optimum(forest(), Discounted(0.9));
  expect_values(best, {26.244, 29.484, 33.484});
  EXPECT_EQ(best.action(2), Label("wait"));
}

TEST(Forest, CuttingPaysByAge) {
  const Mdp mdp = forest({.num_states = 4, .cut_reward = 7});
  expect_values(evaluate(mdp, DeterministicPolicy(4, mdp.action_index("cut")), Discounted(0.9)),
                {0, 1, 1, 7});
}

TEST(Garnet, HasTheSizeAskedFor) {
  for (const std::int64_t branching : {1, 4, 9}) {
    const ModelSummary summary =
        garnet({.num_states = 9, .num_actions = 3, .branching = branching}).summary();
    EXPECT_EQ(summary.pairs, 27);
    EXPECT_EQ(summary.transitions, 27 * branching);
    EXPECT_EQ(summary.largest_correction, 0);
  }
}

TEST(Garnet, IsFixedByItsSeed) {
  // The first output of SplitMix64 from the seed 0, as published.
  constexpr std::uint64_t kFirstBits = 0xe220a8397b1dcdaf;
  EXPECT_EQ(detail::RandomStream(0).bits(), kFirstBits);
  const Mdp mdp = garnet();
  EXPECT_EQ(mdp.rewards()[0], std::ldexp(static_cast<double>(kFirstBits >> 11), -53));
  EXPECT_EQ(mdp.to_arrays().next_states, garnet().to_arrays().next_states);
  EXPECT_NE(mdp.to_arrays().next_states, garnet({.seed = 1}).to_arrays().next_states);
}

TEST(Problems, NameABadParameter) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  expect_error([] { return delivery_robot({.elevator_full = 1.5}); }, "elevator_full");
  expect_error([] { return delivery_robot({.wait_cost = kNan}); }, "wait_cost");
  expect_error([] { return grid_world({.slip = kNan}); }, "slip");
  expect_error([] { return car_rental({.max_cars = -1}); }, "max_cars");
  expect_error([] { return car_rental({.mean_returns = {1, -1}}); }, "mean_returns");
  expect_error([] { return gambler({.goal = 1}); }, "goal");
  expect_error([] { return gambler({.goal = 2'000'000'000}); }, "2^40 transitions");
  expect_error([] { return forest({.num_states = 1}); }, "num_states");
  expect_error([] { return garnet({.num_states = 3, .branching = 4}); }, "between 1 and 3");
}

}  // namespace
}  // namespace bellmanite::problems

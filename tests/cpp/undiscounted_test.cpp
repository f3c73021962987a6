#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/builder.hpp"
#include "bellmanite/solve.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

using enum Method;
using oracle::Real;

/// The same values as under this discount, which must be a short binary fraction.
PlainModel with_chance_to_end(PlainModel model, double discount) {
  const auto end = static_cast<StateIndex>(model.size());
  for (std::vector<Choice>& choices : model) {
    for (Choice& choice : choices) {
      for (auto& outcome : choice.outcomes) outcome.second *= discount;
      choice.outcomes[end] = 1 - discount;
    }
  }
  model.emplace_back();
  return model;
}

/// From the centre, each of two arms of this length is climbed only by a run of luck.
PlainModel two_arms(int length, double left) {
  PlainModel model(2 * length + 1);
  model[length].push_back({1, {{length - 1, left}, {length + 1, 1 - left}}});
  for (int state = 1; state < 2 * length; ++state) {
    if (state == length) continue;
    model[state].push_back({1, {{state < length ? state - 1 : state + 1, 0.5}, {length, 0.5}}});
  }
  return model;
}

Solution check_total(const PlainModel& model, const SolveOptions& options = {}) {
  Solution solution = solve(to_mdp(model, options.minimize ? -1 : 1), Total{}, options);
  EXPECT_TRUE(encloses(solution, oracle::optimum(model, 1, solution.policy)));
  EXPECT_TRUE(
      encloses(solution, oracle::evaluate(model, oracle::weights_of(model, solution.policy), 1)));
  EXPECT_TRUE(is_accurate(solution, options));
  return solution;
}

TEST(Total, HasTrueBoundsByEveryMethod) {
  const PlainModel model = with_chance_to_end(random_model({150, 3, 2, 6}), 0.875);
  bool minimize = false;
  for (const Method method : {kAuto, kPolicyIteration, kDirect, kValueIteration, kGaussSeidel,
                              kModifiedPolicyIteration}) {
    SCOPED_TRACE(name_of(method));
    check_total(model, {.minimize = minimize = !minimize, .method = method});
  }
}

TEST(Total, SweepsAQuickComponentAndEliminatesASlowOne) {
  const PlainModel quick =
      with_chance_to_end(with_rewards(random_model({200, 3, 2, 6}), 1, 2), 0.5);
  EXPECT_TRUE(used(check_total(quick), "optimistic sweeps"));
  EXPECT_TRUE(used(check_total(with_chance_to_end(random_walk(200), 1 - 0x1p-20)), "elimination"));
}

TEST(Total, FindsTheWayOutWhereMostPoliciesNeverEnd) {
  for (const Method method : {kAuto, kPolicyIteration}) {
    EXPECT_NEAR(check_total(corridor(40, 4, -1, 0), {.method = method}).values[0], -42 / 0.75,
                1e-4);
  }
}

TEST(Total, LeavesAFreeLoopForItsPrize) {
  const Solution best = check_total(corridor(30, 3, 0, 8));
  EXPECT_TRUE(used(best, "end components"));
  // The prize is paid for each try at the last step, which succeeds three times in four.
  EXPECT_NEAR(best.values[0], 8 / 0.75, 1e-6);
}

TEST(Total, TellsCyclesThatGainFromThoseThatLoseOrCancel) {
  const auto cycle = [](double back) {
    return to_mdp({{{10, {{2, 1.0}}}, {3, {{1, 1.0}}}}, {{back, {{0, 1.0}}}}, {}});
  };
  EXPECT_EQ(solve(cycle(-2), Total{}).values, std::vector({kInf, kInf, 0.0}));
  EXPECT_NEAR(solve(cycle(-4), Total{}).values[1], 6, 1e-9);
  EXPECT_TRUE(refuses([&] { solve(cycle(-3), Total{}); }, "states 0, 1: the total has no limit"));
}

TEST(Total, KeepsItsDigitsOverTenToTheThirtySteps) {
  const Mdp mdp = to_mdp(two_arms(100, 0.75));
  const Solution steps = solve(mdp, Total{});
  EXPECT_TRUE(is_accurate(steps));
  EXPECT_LE(steps.lower[100], 0x3p99L - 2);
  EXPECT_GE(steps.upper[100], 0x3p99L - 2);
  EXPECT_NEAR(solve(mdp, Reach{std::vector{0}}).values[100], 0.75, 1e-10);
}

TEST(Total, StopsAtALimitWithTrueBounds) {
  const PlainModel model = with_chance_to_end(random_walk(200), 1 - 0x1p-20);
  const Solution early = solve(to_mdp(model), Total{}, {.max_iterations = 2});
  EXPECT_FALSE(early.converged);
  EXPECT_TRUE(encloses(early, oracle::optimum(model, 1, early.policy)));
}

TEST(Reach, ChoosesBetweenOddsThatDifferByTooLittleInOneStep) {
  PlainModel model = two_arms(40, 0.25);
  model[40].push_back({1, {{39, 0.75}, {41, 0.25}}});
  const Mdp mdp = to_mdp(model);
  EXPECT_NEAR(solve(mdp, Reach{std::vector{0}}).values[40], 0.75, 1e-7);
  EXPECT_NEAR(solve(mdp, Reach{std::vector{0}}, {.minimize = true}).values[40], 0.25, 1e-7);
}

TEST(Reach, IsNotHeldUpByATiedPolicyThatTakesForEver) {
  constexpr int kLength = 30;
  PlainModel model(kLength + 3);
  for (int state = 0; state < kLength; ++state) {
    for (const double up : {0.875, 0.125}) {
      model[state].push_back({0, {{state + 1, up}, {std::max(state - 1, 0), 1 - up}}});
    }
  }
  model[kLength].push_back({0, {{kLength + 1, 0.25}, {kLength + 2, 0.75}}});
  EXPECT_NEAR(solve(to_mdp(model), Reach{std::vector{kLength + 1}}).values[0], 0.25, 1e-8);
}

TEST(Total, CarriesNewsOfAPrizeAlongALineInEitherDirection) {
  constexpr int kLength = 2000;
  for (const int prize : {0, kLength - 1}) {
    PlainModel model(kLength + 1);
    for (int state = 0; state < kLength; ++state) {
      model[state] = {{-1, {{std::max(state - 1, 0), 1.0}}},
                      {-1, {{std::min(state + 1, kLength - 1), 1.0}}},
                      {state == prize ? 2.0 * kLength : 0, {{kLength, 1.0}}}};
    }
    const Solution best = solve(to_mdp(model), Total{}, {.method = kDirect});
    EXPECT_NEAR(best.values[kLength - 1 - prize], kLength + 1, 1e-4);
    EXPECT_LT(best.iterations, 10);
  }
}

TEST(Average, AtALimitBoundsItsPolicyAndOwnsUpToAnUnfinishedBias) {
  const Mdp trap =
      to_mdp({{{-100, {{0, 1.0}}}, {1, {{1, 1.0}}}}, {{-100, {{1, 1.0}}}, {3, {{0, 1.0}}}}});
  const Mdp detour = to_mdp(
      {{{1, {{1, 1.0}}}}, {{3, {{0, 1.0}}}}, {{50, {{3, 0.5}, {0, 0.5}}}}, {{7, {{2, 1.0}}}}});
  for (std::int64_t limit = 1; limit < 12; ++limit) {
    const Solution early = solve(trap, Average{}, {.max_iterations = limit});
    EXPECT_LE(early.lower[0], evaluate(trap, early.policy, Average{}).upper[0]);
    const Solution biased = solve(detour, Average{}, {.max_iterations = limit});
    EXPECT_TRUE(!biased.converged || std::abs(biased.bias[3] - 105.5) < 1e-5) << limit;
  }
}

TEST(Average, FindsTheBiasBesideAHugeGain) {
  constexpr int kStates = 200;
  PlainModel ring(kStates);
  for (int state = 0; state < kStates; ++state) {
    ring[state].push_back({state < kStates / 2 ? 1e7 + 1 : 1e7,
                           {{(state + 1) % kStates, 0.5}, {(state + kStates - 1) % kStates, 0.5}}});
  }
  EXPECT_NEAR(std::ranges::max(solve(to_mdp(ring), Average{}).bias), 1250, 0.1);
}

TEST(Reach, IsExactAtZeroAndOne) {
  const Mdp mdp = to_mdp(corridor(20, 3, 0, 0));
  const Reach goal{std::vector{59}};
  EXPECT_EQ(solve(mdp, goal).lower, std::vector(60, 1.0));
  EXPECT_EQ(evaluate(mdp, solve(mdp, goal).policy, goal).lower, std::vector(60, 1.0));
  EXPECT_EQ(solve(mdp, goal, {.minimize = true}).upper[0], 0);
}

TEST(Reach, CountsSteps) {
  const Solution soon =
      solve(to_mdp(corridor(4, 1, 0, 0)), Reach{.target = std::vector{3}, .within = 3});
  EXPECT_NEAR(soon.values[0], 0.75 * 0.75 * 0.75, 1e-12);
  EXPECT_EQ(soon.value(0, 1), 0);
}

TEST(Average, SolvesItsOptimalityEquation) {
  for (const PlainModel& model : {random_model({300, 4, 3, 8}), random_walk(150), replacement(120),
                                  random_model({20, 3, 2, 3})}) {
    const Solution best = solve(to_mdp(model), Average{}, {.rtol = 1e-8});
    const oracle::Values bias(best.bias.begin(), best.bias.end());
    const oracle::Values backed_up = oracle::backup(model, bias, 1);
    for (std::size_t state = 0; state < model.size(); ++state) {
      EXPECT_NEAR(static_cast<double>(backed_up[state] - bias[state]), best.values[state], 1e-6);
    }
  }
}

TEST(Average, GivesEachStateTheBestMixOfClasses) {
  const PlainModel model{{{1000, {{1, 1.0}}}, {0, {{2, 0.75}, {4, 0.25}}}},
                         {{2, {{1, 1.0}}}},
                         {{8, {{3, 1.0}}}},
                         {{2, {{2, 1.0}}}},
                         {}};
  const Solution best = solve(to_mdp(model), Average{});
  EXPECT_TRUE(encloses(best, {3.75, 2, 5, 5, 0}));
  EXPECT_NEAR(best.bias[2], 1.5, 1e-7);
  EXPECT_NEAR(best.bias[0], 0.75 * 1.5 - 3.75, 1e-6);
}

TEST(Average, WeighsPartsThatAlmostNeverMeet) {
  constexpr double kRare = 0x1p-40;
  const Choice hurry{1, {{0, 1 - 3 * kRare}, {1, 3 * kRare}}};
  const PlainModel model{{{1, {{0, 1 - kRare}, {1, kRare}}}, hurry, hurry},
                         {{5, {{0, kRare}, {1, 1 - kRare}}}}};
  const Solution best = solve(to_mdp(model), Average{});
  EXPECT_TRUE(encloses(best, {4, 4}));
  EXPECT_TRUE(is_accurate(best));
}

TEST(ContinuousTime, MatchesTheClosedForms) {
  const Mdp plant = MdpBuilder()
                        .add("up", "run", "down", 0.5, 10)
                        .add("down", "fix", "up", 4, -8)
                        .rates()
                        .build();
  EXPECT_TRUE(encloses(solve(plant, Average{}), {8, 8}));
  for (const double rate : {0.25, 0x1p-30}) {
    const Real scale = rate * (rate + Real{4.5});
    const Solution best = solve(plant, Discounted::at_rate(rate));
    EXPECT_TRUE(encloses(best, {(10 * Real{rate} + 36) / scale, (-8 * Real{rate} + 36) / scale}));
    EXPECT_TRUE(is_accurate(best));
  }
}

TEST(Discounted, TakesADiscountForEachPair) {
  const Mdp jobs = to_mdp({{{3, {{0, 1.0}}}, {8, {{0, 1.0}}}}});
  EXPECT_TRUE(encloses(solve(jobs, Discounted::by_pair({0.875, 0.5})), {24}));
  EXPECT_TRUE(encloses(solve(jobs, Discounted::by_pair({0.5, 0.75})), {32}));
}

TEST(Discounted, GetsSixDigitsWhereBackupsCannot) {
  constexpr double kLeak = 0x1p-40;
  const Solution best =
      solve(to_mdp({{{1, {{0, 1.0}}}}, {{3, {{1, 1.0}}}}}), Discounted(1 - kLeak));
  EXPECT_TRUE(encloses(best, {1 / kLeak, 3 / kLeak}));
  EXPECT_TRUE(is_accurate(best));
}

/// States 0..length, where each but the two ends steps up with this probability, and otherwise
/// down.
Mdp long_walk(StateIndex length, double up) {
  std::vector<StateIndex> states;
  std::vector<StateIndex> starts{0};
  std::vector<StateIndex> next;
  std::vector<double> probabilities;
  for (StateIndex state = 1; state < length; ++state) {
    states.push_back(state);
    next.insert(next.end(), {state - 1, state + 1});
    probabilities.insert(probabilities.end(), {1 - up, up});
    starts.push_back(2 * state);
  }
  const std::vector<ActionIndex> actions(states.size());
  const std::vector<double> ones(states.size(), 1);
  return Mdp::from_pairs({.num_states = length + 1,
                          .states = std::span<const StateIndex>(states),
                          .actions = std::span(actions),
                          .rewards = {{.values = ones}},
                          .row_starts = std::span<const StateIndex>(starts),
                          .next_states = std::span<const StateIndex>(next),
                          .probabilities = probabilities});
}

TEST(LargeChain, OfTenMillionStatesNeedsNoRecursion) {
  constexpr StateIndex kLength = 10'000'000;
  const Solution straight = solve(long_walk(kLength, 1), Total{});
  EXPECT_TRUE(is_accurate(straight));
  EXPECT_NEAR(straight.values[1], kLength - 1, 1);

  const Solution ruin = solve(long_walk(kLength, 0.5), Reach{std::vector{kLength}});
  EXPECT_TRUE(is_accurate(ruin));
  EXPECT_LE(ruin.lower[1], 1.0L / kLength);
  EXPECT_GE(ruin.upper[1], 1.0L / kLength);
}

}  // namespace
}  // namespace bellmanite::tests

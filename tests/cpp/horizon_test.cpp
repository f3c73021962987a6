#include <gtest/gtest.h>

#include <cmath>
#include <span>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/solve.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

/// A finite horizon as the oracle sees it.
struct Stages {
  /// One for each step, or one for all.
  std::vector<PlainModel> models;
  int horizon;
  double discount = 1;
  std::vector<double> terminal_values{};

  [[nodiscard]] const PlainModel& at(int step) const { return models[step % models.size()]; }

  [[nodiscard]] FiniteHorizon criterion(double sign = 1) const {
    FiniteHorizon found(horizon, discount);
    for (const double value : terminal_values) found.terminal_values.push_back(sign * value);
    if (models.size() == 1) return found;
    for (const PlainModel& model : models) found.models.push_back(to_mdp(model, sign));
    return found;
  }

  /// The values of every step, from back_up(step, the values that follow it).
  template <typename BackUp>
  [[nodiscard]] std::vector<oracle::Values> induct(const BackUp& back_up) const {
    std::vector<oracle::Values> values(horizon + 1);
    values.back().assign(terminal_values.begin(), terminal_values.end());
    values.back().resize(at(0).size());
    for (int step = horizon - 1; step >= 0; --step) values[step] = back_up(step, values[step + 1]);
    return values;
  }

  [[nodiscard]] std::vector<oracle::Values> optimum() const {
    return induct([&](int step, const oracle::Values& later) {
      return oracle::backup(at(step), later, discount);
    });
  }

  [[nodiscard]] std::vector<oracle::Values> earned_by(std::span<const ActionIndex> policy) const {
    return induct([&](int step, const oracle::Values& later) {
      const auto weights = oracle::weights_of(at(step), policy.subspan(step * later.size()));
      return oracle::backup(at(step), weights, later, discount);
    });
  }
};

AssertionResult encloses_every_step(const Solution& solution,
                                    const std::vector<oracle::Values>& truth) {
  const std::size_t size = solution.values.size();
  const bool by_state = solution.errors_by_step.size() > truth.size();
  for (std::size_t entry = 0; entry < size * truth.size(); ++entry) {
    const oracle::Real exact = (solution.minimize ? -1 : 1) * truth[entry / size][entry % size];
    const double error = solution.errors_by_step.at(by_state ? entry : entry / size);
    if (std::abs(solution.values_by_step.at(entry) - exact) <= error) continue;
    return AssertionFailure() << "step " << entry / size << ", state " << entry % size
                              << " is worth " << exact << ", and got "
                              << solution.values_by_step[entry] << " +- " << error;
  }
  return encloses(solution, truth[0]);
}

/// On every instruction set, maximising and minimising. Returns one of the solutions.
Solution check(const Stages& stages, SolveOptions options = {}) {
  const std::vector<oracle::Values> truth = stages.optimum();
  std::vector<Solution> solutions;
  for (const double sign : {1.0, -1.0}) {
    const Mdp mdp = to_mdp(stages.at(0), sign);
    for (const InstructionSet set : available_instruction_sets()) {
      SCOPED_TRACE(testing::Message() << name_of(set) << ", sign " << sign);
      options.minimize = sign < 0;
      options.instruction_set = set;
      const Solution& found = solutions.emplace_back(solve(mdp, stages.criterion(sign), options));
      EXPECT_TRUE(encloses_every_step(found, truth));
      EXPECT_TRUE(encloses(found, stages.earned_by(found.policy)[0])) << "for the returned policy";
      EXPECT_EQ(static_cast<bool>(is_accurate(found, options)),
                !options.max_iterations && !options.time_limit);
    }
  }
  return solutions.front();
}

TEST(FiniteHorizon, AddsUpAGeometricSeries) {
  const Mdp mdp = to_mdp({{{1, {{0, 1.0}}}}});
  const Solution solution = solve(mdp, FiniteHorizon(20, 0.5));
  EXPECT_EQ(solution.method, Method::kBackwardInduction);
  for (int step = 0; step <= 20; ++step) {
    EXPECT_EQ(solution.value(0, step), 2 - std::ldexp(2.0, step - 20));
  }
}

TEST(FiniteHorizon, OfNoStepsIsWorthItsTerminalValues) {
  const Stages stages{{with_terminal_states(random_model({3, 2, 1, 2}), 3)}, 0, 1, {4, 5, 6}};
  EXPECT_EQ(check(stages).values, stages.terminal_values);
}

TEST(FiniteHorizon, KeepsItsBoundsWithActionSkipping) {
  const PlainModel model = with_rewards(random_model({70, 8, 3, 20}), 1, -0.8);
  for (const double discount : {0.0, 0.8, 1.0}) {
    EXPECT_TRUE(used(check({{model}, 12, discount}), "action skipping"));
    check({{with_unavailable_actions(with_terminal_states(model, 9))},
           12,
           discount,
           random_values(70, 1)});
  }
}

TEST(FiniteHorizon, KeepsItsBoundsWithAShapeTable) {
  EXPECT_TRUE(used(check({{inventory(150, 19, 9)}, 10, 1, random_values(150, 1)}), "shape table"));
}

TEST(FiniteHorizon, TakesAModelForEachStep) {
  Stages stages{{}, 6, 0.9, random_values(30, 1)};
  for (int step = 0; step < stages.horizon; ++step) {
    const PlainModel model = random_model({30, 7 - step, 1, 12}, step);
    stages.models.push_back(with_terminal_states(model, 4 + step));
  }
  check(stages);
}

TEST(FiniteHorizon, TakesRewardsForEachStep) {
  const PlainModel model = random_model({30, 5, 4, 9});
  Stages stages{{}, 5};
  FiniteHorizon criterion(stages.horizon);
  for (int step = 0; step < stages.horizon; ++step) {
    const PlainModel paid = with_rewards(model, 2 - step, 3);
    stages.models.push_back(step == 2 ? with_unavailable_actions(paid) : paid);
    criterion.rewards.push_back(SparseArrays(stages.models.back()).rewards);
  }
  const Solution solution = solve(to_mdp(model), criterion);
  const std::vector<oracle::Values> truth = stages.optimum();
  EXPECT_TRUE(encloses_every_step(solution, truth));
  EXPECT_TRUE(encloses(solution, stages.earned_by(solution.policy)[0]));
  EXPECT_NEAR(solution.q(3)[1], oracle::q(stages.at(3)[0][1], truth[4], 1), 1e-12);
  EXPECT_NEAR(solution.explain(7, 2).actions.at(0).q, truth[2][7], 1e-12);
}

TEST(FiniteHorizon, BoundsEachStateWhereHugeValuesMeetTinyOnes) {
  PlainModel model = with_rewards(random_model({30, 4, 5, 8}), 1e-20, 0);
  model.push_back({{-1e20, {{0, 0.5}, {30, 0.5}}}});
  EXPECT_TRUE(used(check({{model}, 15}), "local bounds"));
}

TEST(FiniteHorizon, GivesAGoalOutOfReachExactlyZero) {
  const Solution solution = check({{corridor(60, 2, 0, 1)}, 40, 0.3});
  EXPECT_EQ(solution.upper[0], 0);
  EXPECT_GT(solution.lower[44], 0);
}

TEST(FiniteHorizon, KeepsItsBoundsWhenALimitCutsItShort) {
  const PlainModel model =
      with_terminal_states(with_rewards(random_model({30, 4, 2, 8}), 3, -2), 8);
  const Stages stages{{with_unavailable_actions(model)}, 9, 0.95, random_values(30, 1)};
  EXPECT_EQ(check(stages, {.max_iterations = 4}).iterations, 4);
  EXPECT_EQ(check(stages, {.time_limit = 0}).iterations, 0);
}

TEST(FiniteHorizon, EvaluatesOnePolicyOrOneForEachStep) {
  for (const PlainModel& model :
       {random_model({30, 3, 1, 6}), random_model({140, 2, 130, 140}), inventory(200, 8, 6)}) {
    const Stages stages{{with_terminal_states(model, 9)}, 4, 0.9, random_values(model.size(), 1)};
    const Mdp mdp = to_mdp(stages.at(0));
    DeterministicPolicy fixed;
    StochasticPolicy mixed;
    std::vector<Mixture> mixtures;
    for (int step = 0; step < stages.horizon; ++step) {
      std::ranges::copy(random_policy(stages.at(0), step), std::back_inserter(fixed));
      std::ranges::copy(mixtures.emplace_back(stages.at(0), step).policy.pair_probabilities,
                        std::back_inserter(mixed.pair_probabilities));
    }
    const auto under_mixtures = [&](std::size_t count) {
      return stages.induct([&](int step, const oracle::Values& later) {
        return oracle::backup(stages.at(0), mixtures[step % count].weights, later, 0.9);
      });
    };
    const FiniteHorizon criterion = stages.criterion();
    EXPECT_TRUE(encloses_every_step(evaluate(mdp, fixed, criterion), stages.earned_by(fixed)));
    EXPECT_TRUE(encloses_every_step(evaluate(mdp, mixed, criterion), under_mixtures(4)));
    EXPECT_TRUE(
        encloses_every_step(evaluate(mdp, mixtures[0].policy, criterion), under_mixtures(1)));
  }
}

TEST(Threads, LeaveBackwardInductionUnchanged) {
  const Mdp mdp = to_mdp(corridor(11'000, 3, -1, 5));
  const Solution together = solve(mdp, FiniteHorizon(5), {.threads = 3});
  EXPECT_EQ(together.threads, 3);
  EXPECT_TRUE(identical(together, solve(mdp, FiniteHorizon(5), {.threads = 1})));
}

TEST(FiniteHorizon, NamesWhatIsWrongWithIt) {
  const Mdp mdp = to_mdp(random_model({2, 2, 1, 2}));
  const auto with = [&](const std::function<void(FiniteHorizon&)>& change) {
    FiniteHorizon criterion(2);
    change(criterion);
    return [&, criterion] { solve(mdp, criterion); };
  };
  EXPECT_TRUE(refuses(with([](auto& c) { c.horizon = -1; }), "the horizon is -1"));
  EXPECT_TRUE(refuses(with([](auto& c) { c.horizon = INT64_MAX; }), "GB of memory"));
  EXPECT_TRUE(refuses(with([](auto& c) { c.terminal_values = {1}; }), "1 terminal values for 2"));
  EXPECT_TRUE(refuses(with([&](auto& c) { c.models = {mdp}; }), "1 models for a horizon of 2"));
  EXPECT_TRUE(refuses(with([&](auto& c) { c.models = {mdp, to_mdp(random_model({3, 2, 1, 2}))}; }),
                      "step 1: its model has 3 states, not 2"));
  EXPECT_TRUE(refuses(with([](auto& c) { c.rewards = {{0, 0, 0, 0}, {0, 0, 0, kInf}}; }),
                      "step 1, state 1, action 1: reward is inf"));
  EXPECT_TRUE(refuses(with([](auto& c) { c.rewards = {{-kInf, -kInf, 0, 0}, {0, 0, 0, 0}}; }),
                      "step 0, state 0: an infinite reward makes every action unavailable"));
  EXPECT_TRUE(refuses([&] { solve(mdp, FiniteHorizon(2), {.method = Method::kDirect}); },
                      "solved by backward_induction"));
  EXPECT_TRUE(refuses([&] { evaluate(mdp, DeterministicPolicy(3), FiniteHorizon(2)); },
                      "the policy has 3 entries"));
  EXPECT_TRUE(refuses([&] { (void)solve(mdp, FiniteHorizon(2)).action(0, 2); }, "no step 2"));
}

}  // namespace
}  // namespace bellmanite::tests

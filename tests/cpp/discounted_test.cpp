#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/solve.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

using enum Method;

/// The first three end in few iterations at any discount.
const std::vector<Method> kEvaluatingMethods{kAuto, kPolicyIteration, kDirect};
const std::vector<Method> kAllMethods{kAuto,           kPolicyIteration, kDirect,
                                      kValueIteration, kGaussSeidel,     kModifiedPolicyIteration};

/// A discounted problem, whose every solution is held against the oracle.
class Problem {
 public:
  Problem(PlainModel model, double discount)
      : model_(std::move(model)),
        discount_(discount),
        rewards_(to_mdp(model_)),
        costs_(to_mdp(model_, -1)) {}

  Solution check(const SolveOptions& options = {}) {
    SCOPED_TRACE(describe(options));
    Solution solution = solve(options.minimize ? costs_ : rewards_, Discounted(discount_), options);
    if (optimum_.empty()) optimum_ = oracle::optimum(model_, discount_, solution.policy);
    EXPECT_TRUE(encloses(solution, optimum_));
    EXPECT_TRUE(encloses(solution, earned_by(solution.policy))) << "for the returned policy";
    if (!options.max_iterations) {
      EXPECT_TRUE(is_accurate(solution, options));
    }
    return solution;
  }

  /// Each method on each instruction set, maximising and minimising by turns.
  void check_everywhere(const std::vector<Method>& methods, SolveOptions options = {}) {
    for (const Method method : methods) {
      for (const InstructionSet set : available_instruction_sets()) {
        options.method = method;
        options.instruction_set = set;
        options.minimize = !options.minimize;
        EXPECT_EQ(check(options).instruction_set, set);
      }
    }
  }

  /// A deterministic policy and a stochastic one.
  void check_evaluation(const std::vector<Method>& methods, SolveOptions options = {}) {
    const DeterministicPolicy fixed = random_policy(model_, 5);
    const Mixture mixture(model_, 6);
    const oracle::Values mixed = oracle::evaluate(model_, mixture.weights, discount_);
    for (const Method method : methods) {
      options.method = method;
      options.minimize = !options.minimize;
      SCOPED_TRACE("evaluating, " + describe(options));
      const Mdp& mdp = options.minimize ? costs_ : rewards_;
      const Solution of_fixed = evaluate(mdp, fixed, Discounted(discount_), options);
      EXPECT_TRUE(encloses(of_fixed, earned_by(fixed)));
      EXPECT_TRUE(is_accurate(of_fixed, options));
      EXPECT_EQ(of_fixed.policy, fixed);
      const Solution of_mixture = evaluate(mdp, mixture.policy, Discounted(discount_), options);
      EXPECT_TRUE(encloses(of_mixture, mixed));
      EXPECT_TRUE(is_accurate(of_mixture, options));
    }
  }

  void check_threads(const std::vector<Method>& methods, SolveOptions options = {}) {
    for (const Method method : methods) {
      options.method = method;
      options.threads = 1;
      const Solution alone = check(options);
      for (const int threads : {2, 4}) {
        options.threads = threads;
        const Solution together = solve(rewards_, Discounted(discount_), options);
        EXPECT_EQ(together.threads, threads) << describe(options);
        EXPECT_TRUE(identical(alone, together)) << describe(options);
      }
    }
  }

  [[nodiscard]] const PlainModel& model() const { return model_; }

 private:
  static std::string describe(const SolveOptions& options) {
    return std::string(name_of(options.method)) + " on " +
           std::string(name_of(options.instruction_set)) + (options.minimize ? ", minimising" : "");
  }

  const oracle::Values& earned_by(const DeterministicPolicy& policy) {
    oracle::Values& values = earned_[policy];
    if (values.empty()) {
      values = oracle::evaluate(model_, oracle::weights_of(model_, policy), discount_);
    }
    return values;
  }

  PlainModel model_;
  double discount_;
  Mdp rewards_;
  Mdp costs_;
  oracle::Values optimum_;
  std::map<DeterministicPolicy, oracle::Values> earned_;
};

TEST(ClosedForm, AChainToAGoalIsWorthPowersOfTheDiscount) {
  constexpr int kStates = 300;
  PlainModel model(kStates);
  oracle::Values powers(kStates);
  for (int state = 1; state < kStates; ++state) {
    model[state] = {{0, {{state, 1.0}}}, {state == 1 ? 1.0 : 0.0, {{state - 1, 1.0}}}};
    powers[state] = std::ldexp(1.0L, 1 - state);
  }
  EXPECT_EQ(oracle::optimum(model, 0.5, DeterministicPolicy(kStates, 0)), powers);
  for (const Method method : kAllMethods) {
    const Solution solution = solve(to_mdp(model), Discounted(0.5), {.method = method});
    EXPECT_TRUE(encloses(solution, powers)) << name_of(method);
    EXPECT_TRUE(is_accurate(solution)) << name_of(method);
  }
}

TEST(ClosedForm, TwoStatesThatTakeTurns) {
  const PlainModel model{{{3, {{1, 1.0}}}}, {{1, {{0, 1.0}}}}};
  for (const double discount : {0.0, 0.5, 0.999, 1 - 0x1p-20, 1 - 0x1p-27}) {
    const oracle::Real g = discount;
    const oracle::Values exact{(3 + g) / ((1 - g) * (1 + g)), (1 + 3 * g) / ((1 - g) * (1 + g))};
    const Solution solution = solve(to_mdp(model), Discounted(discount));
    EXPECT_TRUE(encloses(solution, exact)) << discount;
    EXPECT_TRUE(is_accurate(solution)) << discount;
  }
}

TEST(Bounds, HoldOnSmallRandomModels) {
  for (int seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    const int states = 2 + seed;
    PlainModel model =
        random_model({states, 1 + seed % 5, 1, std::min(states, 1 + seed % 7)}, seed);
    model = with_rewards(model, std::pow(1e5, seed % 5 - 2), 0);
    if (seed % 2 == 1) model = with_terminal_states(model, 7);
    if (seed % 3 == 1) model = with_unavailable_actions(model);
    Problem problem(model, std::array{0.0, 0.3, 0.9, 0.97}[seed / 2 % 4]);
    problem.check_everywhere(kAllMethods);
    problem.check_evaluation(kAllMethods);
  }
}

TEST(Bounds, HoldAtDiscountsNearOne) {
  for (const double discount : {0.9999, 0.999999, 1 - 0x1p-24}) {
    for (const int longest_row : {1, 2, 9}) {
      SCOPED_TRACE(testing::Message() << discount << ", rows of up to " << longest_row);
      const PlainModel model = random_model({60, 4, 1, longest_row});
      Problem(model, discount).check_everywhere(kEvaluatingMethods);
      Problem(model, discount).check_evaluation(kEvaluatingMethods);
      Problem(with_terminal_states(model, 50), discount).check_everywhere(kEvaluatingMethods);
    }
  }
}

// Evaluating these up to a constant can leave a constant far larger than any value.
TEST(Bounds, AreTightWhereStatesAlmostNeverLeave) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed);
    Problem problem(with_rare_outcomes(replacement(40), random), 0.9999999);
    EXPECT_FALSE(used(problem.check({.method = kDirect}), "local bounds"));
  }
}

TEST(Bounds, HoldAtTolerancesThatRoundingAlmostReaches) {
  Problem problem(with_rewards(random_model({80, 5, 2, 12}), 2, -1), 0.9);
  problem.check_everywhere(kAllMethods, {.atol = 1e-12});
  problem.check_everywhere(kAllMethods, {.rtol = 1e-12});
}

TEST(Bounds, HoldAfterAnyNumberOfIterations) {
  for (const PlainModel& model : {random_model({50, 6, 5, 8}), corridor(60, 2, -1, 0)}) {
    Problem problem(model, 0.99);
    for (const int iterations : {1, 2, 3, 4, 9}) {
      problem.check_everywhere(kAllMethods, {.max_iterations = iterations});
    }
  }
}

TEST(Bounds, HoldFromAnyWarmStart) {
  const PlainModel dense = with_unavailable_actions(random_model({60, 8, 5, 9}));
  for (const PlainModel& model : {dense, with_terminal_states(dense, 9)}) {
    Problem problem(model, 0.9);
    problem.check_everywhere(kAllMethods, {.initial_values = random_values(60, 1)});
    problem.check_everywhere(kAllMethods, {.initial_values = std::vector(60, -1e9)});
    problem.check_everywhere(kAllMethods, {.initial_policy = random_policy(model, 1)});
  }
}

TEST(Bounds, HoldWhereAllActionsTie) {
  Problem problem(with_rewards(random_model({70, 9, 6, 6}), 0, 1), 0.95);
  problem.check_everywhere(kAllMethods);
  EXPECT_EQ(problem.check().optimal_actions(3).size(), 9);
}

TEST(RowShapes, ServeShortRows) {
  Problem problem(with_terminal_states(inventory(500, 6, 4), 90), 0.9);
  EXPECT_TRUE(used(problem.check(), "row shapes"));
  problem.check_everywhere(kAllMethods);
  problem.check_evaluation(kAllMethods);
}

TEST(RowShapes, ServeActionSkippingWhereATableWouldNotPay) {
  Problem problem(with_terminal_states(inventory(200, 4, 40), 150), 0.8);
  const Solution solution = problem.check();
  EXPECT_TRUE(used(solution, "row shapes"));
  EXPECT_TRUE(used(solution, "action skipping"));
  problem.check_everywhere(kAllMethods);
  problem.check_evaluation(kAllMethods);
}

TEST(ShapeTable, ServesPairsThatShareRows) {
  const PlainModel model = inventory(150, 19, 9);
  for (const PlainModel& variant :
       {model, with_unavailable_actions(with_terminal_states(model, 40))}) {
    Problem problem(variant, 0.85);
    EXPECT_TRUE(used(problem.check(), "shape table"));
    problem.check_everywhere(kAllMethods);
  }
}

// Rows of many lengths make a new policy's rows outgrow the places of the old ones.
TEST(ActionSkipping, FollowsPoliciesWhoseRowsChangeLength) {
  const PlainModel model = with_rewards(random_model({120, 9, 1, 40}), 0.2, 0);
  for (const PlainModel& variant :
       {model, with_unavailable_actions(with_terminal_states(model, 11))}) {
    Problem problem(variant, 0.85);
    EXPECT_TRUE(used(problem.check(), "action skipping"));
    problem.check_everywhere(kAllMethods);
    problem.check_evaluation(kAllMethods);
  }
}

// A policy points at rows this long instead of copying them.
TEST(ActionSkipping, FollowsPoliciesWithLongRows) {
  const PlainModel model = with_rewards(random_model({150, 4, 120, 150}), 0.1, 1);
  for (const PlainModel& variant : {model, with_terminal_states(model, 30)}) {
    Problem problem(variant, 0.7);
    EXPECT_TRUE(used(problem.check(), "action skipping"));
    problem.check_everywhere(kAllMethods);
    problem.check_evaluation(kAllMethods);
  }
}

TEST(LinearSolver, SweepsAChainThatMixes) {
  Problem problem(random_model({150, 2, 30, 30}), 0.9999);
  const Solution solution = problem.check();
  EXPECT_TRUE(used(solution, "policy sweeps"));
  EXPECT_FALSE(used(solution, "elimination"));
}

TEST(LinearSolver, TakesKrylovStepsPastASlowMode) {
  Problem problem(with_terminal_states(random_model({150, 2, 6, 6}), 150), 0.999);
  EXPECT_TRUE(used(problem.check(), "bicgstab"));
  problem.check_everywhere(kEvaluatingMethods);
}

TEST(LinearSolver, RelaxesAChainThatDrifts) {
  Problem problem(replacement(800), 0.9999);
  EXPECT_TRUE(used(problem.check(), "symmetric gauss-seidel"));
  problem.check_everywhere(kEvaluatingMethods);
}

TEST(LinearSolver, FactorsAChainThatDriftsThroughNoise) {
  const PlainModel model = funnel(60);
  for (const PlainModel& variant : {model, renumbered(model, random_numbering(model.size()))}) {
    const Solution solution = solve(to_mdp(variant), Discounted(0.9999));
    EXPECT_TRUE(used(solution, "incomplete factors"));
    EXPECT_FALSE(used(solution, "multilevel"));
  }
  Problem problem(model, 0.9999);
  problem.check_everywhere({kAuto});
}

// Random walls leave no stencils. Up to seven actions take two groups, and some states have none.
TEST(Neighbourhoods, ServeAGridWithWalls) {
  constexpr int kSide = 45;
  constexpr std::array kMoves{1, kSide, -1, -kSide};
  for (const int actions : {3, 4, 7}) {
    PlainModel model(kSide * kSide);
    const auto is_wall = [](int cell) {
      return cell < 0 || cell >= kSide * kSide || cell * cell % 31 < 6;
    };
    for (int state = 0; state < kSide * kSide; ++state) {
      for (int action = 0; action < actions - static_cast<int>(state % 50 == 3); ++action) {
        Choice& choice = model[state].emplace_back(Choice{std::sin(state + action), {}});
        for (const auto& [turn, chance] :
             {std::pair(0, 0.75), {1, 0.125}, {3 - action / 4, 0.125}}) {
          const int to = state + kMoves[(action + turn) % 4];
          choice.outcomes[is_wall(to) ? state : to] += chance;
        }
      }
    }
    Problem problem(with_terminal_states(model, 400), 0.9);
    EXPECT_TRUE(used(problem.check({.method = kValueIteration}), "neighbourhoods")) << actions;
    problem.check_everywhere({kValueIteration});
  }
}

TEST(Stencils, ServeRowsThatMoveWithTheStateAndRowsThatStandStill) {
  PlainModel model = random_walk(1500);
  for (std::vector<Choice>& choices : model) choices.push_back({1.5, {{3, 0.5}, {90, 0.5}}});
  // Breaks in the runs.
  for (int state = 40; state < 1500; state += 97)
    model[state][0].outcomes = {{0, 0.5}, {state, 0.5}};
  for (const PlainModel& variant : {model, with_terminal_states(model, 400)}) {
    Problem problem(variant, 0.9);
    EXPECT_TRUE(used(problem.check({.method = kValueIteration}), "stencils"));
    problem.check_everywhere({kValueIteration});
  }
}

TEST(ActionSkipping, StartsLateWhereRowsAreShort) {
  Problem problem(random_model({120, 5, 6, 6}), 0.9);
  EXPECT_FALSE(used(problem.check(), "action skipping"));
  EXPECT_TRUE(used(problem.check({.atol = 1e-12, .method = kValueIteration}), "action skipping"));
}

TEST(LinearSolver, AggregatesAChainThatDiffuses) {
  const PlainModel plane = plane_walk(50);
  for (const PlainModel& model : {plane, with_terminal_states(plane, plane.size())}) {
    Problem problem(model, 0.999999);
    EXPECT_TRUE(used(problem.check(), "multilevel"));
    problem.check_everywhere({kAuto});
    problem.check_evaluation({kAuto});
  }
}

// There the factors drop nothing.
TEST(LinearSolver, FactorsAChainThatDiffusesOnALine) {
  for (const PlainModel& model :
       {random_walk(3000), with_terminal_states(random_walk(3000), 3000)}) {
    Problem problem(model, 0.999999);
    EXPECT_TRUE(used(problem.check(), "incomplete factors"));
    problem.check_everywhere(kEvaluatingMethods);
    problem.check_evaluation(kEvaluatingMethods);
  }
}

TEST(LinearSolver, EliminatesWhenAskedOrWhenTheChainIsTiny) {
  EXPECT_TRUE(used(Problem(random_model({12, 3, 2, 4}), 0.99).check(), "elimination"));
  EXPECT_TRUE(used(Problem(random_walk(500), 0.99).check({.method = kDirect}), "elimination"));
}

TEST(LinearSolver, FindsAnOrderForShuffledStates) {
  for (const auto& [model, technique] : {std::pair(replacement(800), "symmetric gauss-seidel"),
                                         std::pair(random_walk(3000), "multilevel")}) {
    constexpr double kDiscount = 0.999999;
    const std::vector<StateIndex> numbers = random_numbering(model.size());
    const oracle::Values in_order =
        oracle::optimum(model, kDiscount, solve(to_mdp(model), Discounted(kDiscount)).policy);
    oracle::Values truth(model.size());
    for (std::size_t state = 0; state < model.size(); ++state) {
      truth[numbers[state]] = in_order[state];
    }
    const Solution solution = solve(to_mdp(renumbered(model, numbers)), Discounted(kDiscount));
    EXPECT_TRUE(used(solution, technique));
    EXPECT_TRUE(encloses(solution, truth));
    EXPECT_TRUE(is_accurate(solution));
  }
}

TEST(Marching, CarriesValueFromADistantGoal) {
  Problem problem(corridor(500, 4, -1, 0), 0.999);
  const Solution solution = problem.check();
  EXPECT_TRUE(used(solution, "marching"));
  EXPECT_LT(solution.iterations, 20);
  problem.check_everywhere({kAuto});
}

TEST(LocalBounds, GiveTinyValuesSixDigits) {
  Problem problem(corridor(100, 2, 0, 1), 0.7);
  const Solution solution = problem.check();
  EXPECT_TRUE(used(solution, "local bounds"));
  EXPECT_LT(solution.upper[0], 1e-18);
  problem.check_everywhere(kAllMethods);
  problem.check_evaluation(kAllMethods);
}

TEST(LocalBounds, HoldForValuesThatUnderflow) {
  Problem problem(corridor(700, 1, 0, 1), 0.25);
  EXPECT_GT(problem.check().upper[0], 0);
  problem.check_everywhere(kEvaluatingMethods);
}

TEST(LocalBounds, SeparateHugeValuesFromTinyOnes) {
  PlainModel model = with_rewards(random_model({40, 4, 5, 8}), 1e-20, 0);
  model.push_back({{1e20, {{0, 0.5}, {40, 0.5}}}});
  Problem problem(model, 0.9);
  EXPECT_TRUE(used(problem.check(), "local bounds"));
  problem.check_everywhere(kAllMethods);
}

TEST(LocalBounds, ProveThatAnAbsorbingGoalIsWorthExactlyZero) {
  PlainModel model = corridor(30, 3, -1, 0);
  model.back() = {{-1, {{0, 1.0}}}, {0, {{89, 1.0}}}};
  Problem problem(model, 0.95);
  for (const Method method : kAllMethods) {
    const Solution solution = problem.check({.method = method});
    EXPECT_EQ(solution.lower.back(), 0) << name_of(method);
    EXPECT_EQ(solution.upper.back(), 0) << name_of(method);
  }
}

TEST(LocalBounds, SettleWhereStatesAlmostNeverLeave) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed);
    PlainModel model = with_rare_outcomes(replacement(60), random);
    model.push_back({{1e-20, {{60, 1.0}}}});
    EXPECT_TRUE(used(Problem(model, 0.99999).check(), "local bounds"));
  }
}

TEST(LocalBounds, ForgiveUnderflowThoughSpanBoundsProvedNothing) {
  constexpr double kDiscount = 0.9999999;
  RandomStream random(4);
  PlainModel model = with_rare_outcomes(replacement(300), random);
  for (std::vector<Choice>& choices : model) {
    for (Choice& choice : choices) choice.reward = random.below(4) == 0 ? -1 : 0;
  }
  const Solution solution = solve(to_mdp(model), Discounted(kDiscount), {.method = kDirect});
  EXPECT_TRUE(solution.converged);
  EXPECT_TRUE(encloses(solution, oracle::optimum(model, kDiscount, solution.policy)));
}

TEST(LocalBounds, ForgiveAValueThatCancels) {
  const PlainModel model{{{-1, {{1, 1.0}}}}, {{1, {{1, 1.0}}}}};
  const Solution solution = solve(to_mdp(model), Discounted(0.5));
  EXPECT_TRUE(solution.converged);
  EXPECT_TRUE(encloses(solution, {0, 2}));
  EXPECT_LT(solution.error_bound, 1e-6);
}

TEST(Threads, LeaveActionSkippingUnchanged) {
  Problem(random_model({100, 60, 18, 24}), 0.8).check_threads(kAllMethods);
}

TEST(Threads, LeaveTheShapeTableUnchanged) {
  Problem(inventory(1200, 12, 8), 0.7).check_threads(kAllMethods);
}

TEST(Threads, LeaveTheLinearSolverUnchanged) {
  Problem(random_walk(33'000), 0.999).check_threads({kAuto});
}

TEST(Threads, LeaveMarchingUnchanged) {
  Problem(corridor(11'000, 3, -1, 0), 0.9999).check_threads({kAuto});
}

TEST(Loss, EnclosesTheDistanceToTheOptimum) {
  const PlainModel model = random_model({30, 3, 2, 5});
  const DeterministicPolicy policy = random_policy(model, 1);
  const oracle::Values earned = oracle::evaluate(model, oracle::weights_of(model, policy), 0.9);
  const oracle::Values best = oracle::optimum(model, 0.9, policy);
  for (const bool minimize : {false, true}) {
    const Mdp mdp = to_mdp(model, minimize ? -1 : 1);
    const Loss lost = loss(evaluate(mdp, policy, Discounted(0.9), {.minimize = minimize}),
                           solve(mdp, Discounted(0.9), {.minimize = minimize}));
    for (std::size_t state = 0; state < model.size(); ++state) {
      EXPECT_LE(lost.lower[state], best[state] - earned[state]);
      EXPECT_GE(lost.upper[state], best[state] - earned[state]);
      EXPECT_LT(lost.upper[state] - lost.lower[state], 1e-4);
    }
  }
}

/// A model of any family, with any of the complications.
PlainModel any_model(RandomStream& random) {
  const int size = 20 + random.below(130);
  PlainModel model;
  switch (random.below(6)) {
    case 0:
      model = random_model({size, 1 + random.below(12), 1, 1 + random.below(3)}, random.bits());
      break;
    case 1:
      model = random_model({size, 1 + random.below(12), 1, 1 + random.below(size)}, random.bits());
      break;
    case 2:
      model = inventory(3 * size, 2 + random.below(20), 1 + random.below(18));
      break;
    case 3:
      model = random_walk(10 * size);
      break;
    case 4:
      model = replacement(4 * size);
      break;
    default:
      model = corridor(size, 1 + random.below(8), -random.below(2), 1);
  }
  if (random.below(3) == 0) model = with_rewards(model, std::pow(10, random.below(41) - 20), 0);
  if (random.below(4) == 0) model = with_rewards(model, -1, 0);
  if (random.below(3) == 0) model = with_terminal_states(model, 3 + random.below(size));
  return random.below(4) == 0 ? with_unavailable_actions(model) : model;
}

TEST(LargeSample, OfModelsAndDiscountsKeepsItsBounds) {
  for (int seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed);
    const double discount = std::array{0.1, 0.6, 0.9, 0.99, 0.9999, 0.999999}[random.below(6)];
    const std::vector<Method>& methods = discount <= 0.9 ? kAllMethods : kEvaluatingMethods;
    Problem problem(any_model(random), discount);
    EXPECT_NO_THROW(problem.check_everywhere(methods));
    EXPECT_NO_THROW(problem.check_evaluation(methods));
  }
}

}  // namespace
}  // namespace bellmanite::tests

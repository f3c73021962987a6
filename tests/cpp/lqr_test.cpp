#include "bellmanite/control/lqr.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "assertions.hpp"
#include "bellmanite/cancellation.hpp"
#include "bellmanite/control/ilqr.hpp"

namespace bellmanite::control {
namespace {

using tests::refuses;

Matrix diagonal_of(std::int64_t rows, std::int64_t columns, std::int64_t offset) {
  Matrix result;
  result.rows = rows;
  result.columns = columns;
  result.entries.resize(rows * columns);
  for (std::int64_t i = 0; i < rows; ++i) {
    if (i + offset >= 0 && i + offset < columns) result.entries[i * columns + i + offset] = 1;
  }
  return result;
}

LqrProblem double_integrator() {
  return {.A = Matrix{{0, 1}, {0, 0}},
          .B = Matrix{{0}, {1}},
          .Q = Matrix{{1, 0}, {0, 2}},
          .R = Matrix{{1}},
          .discrete = false};
}

TEST(Lqr, EveryInstructionSetGivesTheClosedForms) {
  constexpr std::int64_t kChain = 35;
  for (const InstructionSet set : available_instruction_sets()) {
    const LqrSolution best = lqr(double_integrator(), {.instruction_set = set});
    EXPECT_EQ(best.cost_to_go.entries, (std::vector<double>{2, 1, 1, 2}));
    EXPECT_NEAR(best.gain(0, 1), 2, 1e-15);
    EXPECT_NEAR(best.poles()[0].real(), -1, 1e-7);
    EXPECT_EQ(best.residual(), 0);

    const LqrSolution chain =
        lqr({diagonal_of(kChain, kChain, 1), diagonal_of(kChain, 1, 1 - kChain),
             diagonal_of(kChain, kChain, 0), Matrix{{0}}, true},
            {.instruction_set = set});
    for (std::int64_t i = 0; i < kChain; ++i) EXPECT_DOUBLE_EQ(chain.cost_to_go(i, i), i + 1.0);

    // With no cost of the state, the poles are mirrored. This one needs 32 digits throughout.
    const LqrSolution mirrored =
        lqr({Matrix{{100, 0, 0}, {0, 200, 0}, {0, 0, 300}}, Matrix{{1}, {1}, {1}},
             diagonal_of(3, 3, 3), Matrix{{1}}, true},
            {.instruction_set = set});
    const Matrix& gain = mirrored.gain;
    EXPECT_NEAR(600 - gain(0, 0) - gain(0, 1) - gain(0, 2), 0.01 + 0.005 + 1.0 / 300, 1e-11);
  }
}

TEST(Lqr, FunctionsOfTimeAndListsVaryAFiniteHorizon) {
  // X = 1 / (1 + integral of b^2), from a terminal cost of 1.
  LqrProblem problem{.A = Matrix{{0}},
                     .B = [](double time) { return Matrix{{time}}; },
                     .Q = Matrix{{0}},
                     .R = Matrix{{1}},
                     .discrete = false,
                     .noise = Matrix{{1}}};
  const FiniteLqrSolution plan =
      finite_lqr(problem, {.length = 3, .terminal_cost = {{1}}, .steps = 5});
  EXPECT_NEAR(plan.cost_to_go[0], 0.1, 1e-11);
  EXPECT_NEAR(solution_at(problem, plan, 2).gain(0, 0), 2 / (1 + 19.0 / 3), 1e-11);
  EXPECT_EQ(solution_at(problem, plan, 3).cost_to_go(0, 0), 1);
  EXPECT_TRUE(refuses([&] { solution_at(problem, plan, 4); }, "from 0 to 3"));
  const std::vector<double> start{2};
  EXPECT_NEAR(simulate(plan, start, {.noise = false}).total, 0.4, 1e-10);
  EXPECT_NE(simulate(plan, start).states, simulate(plan, start, {.seed = 1}).states);

  problem.discrete = true;
  problem.A = Matrix{{1}};
  problem.B = std::vector{Matrix{{1}}, Matrix{{2}}};
  EXPECT_DOUBLE_EQ(finite_lqr(problem, {.length = 2, .terminal_cost = {{1}}}).cost_to_go[0],
                   1.0 / 6);
}

TEST(Lqr, PolesAndResidualCanBeCancelled) {
  constexpr std::int64_t kSize = 200;
  Matrix square;
  square.rows = square.columns = kSize;
  square.entries.assign(kSize * kSize, 1);
  const LqrSolution large{
      .problem = {square, square, square, square, true}, .cost_to_go = square, .gain = square};
  const Cancellation scope([] { throw std::range_error("stop"); });
  const auto for_ever = [](const auto& work) {
    for (int call = 0; call < 10'000; ++call) (void)work();
  };
  EXPECT_THROW(for_ever([&] { return large.poles(); }), std::range_error);
  EXPECT_THROW(for_ever([&] { return large.residual(); }), std::range_error);
}

TEST(Lqr, BadInputIsRefused) {
  LqrProblem problem = double_integrator();
  LqrSolution best = lqr(problem);
  const std::vector<double> start{1, 0};
  EXPECT_NEAR(simulate(best, start, 50, 1).total, 2, 1e-12);
  best.gain.entries.pop_back();
  EXPECT_TRUE(refuses([&] { simulate(best, start, 3); }, "gain has 1 entries"));
  EXPECT_TRUE(refuses([&] { simulate(FiniteLqrSolution(), start); }, "do not fit"));
  EXPECT_TRUE(refuses([] { (void)LqrSolution().poles(); }, "set discrete"));
  EXPECT_TRUE(refuses([] { const Matrix ragged{{1, 2}, {3}}; }, "differ in length"));
  problem.B = Matrix{{1}, {0}};
  EXPECT_TRUE(refuses([&] { lqr(problem); }, "not stabilisable"));
  problem.B = std::function<Matrix(double)>();
  EXPECT_TRUE(refuses([&] { finite_lqr(problem, {.length = 1}); }, "B is an empty function"));
}

TEST(Ilqr, APendulumSwingsUpWithinItsLimits) {
  using In = IlqrProblem::In;
  IlqrProblem problem{.start = {0, 0},
                      .horizon = 40,
                      .dynamics =
                          [](In state, In control, std::int64_t /*step*/, IlqrProblem::Out next) {
                            next[1] = state[1] + 0.2 * (control[0] - std::sin(state[0]));
                            next[0] = state[0] + 0.2 * next[1];
                          },
                      .cost = [](In /*state*/, In control,
                                 std::int64_t /*step*/) { return control[0] * control[0]; },
                      .terminal_cost =
                          [](In state) {
                            return 1e3 *
                                   (std::pow(state[0] - std::numbers::pi, 2) + state[1] * state[1]);
                          },
                      .low = {-0.7},
                      .high = {0.7}};
  const IlqrSolution plan = ilqr(problem);
  EXPECT_TRUE(plan.converged);
  EXPECT_NEAR(plan.states[80], std::numbers::pi, 0.05);
  for (const double control : plan.controls) EXPECT_LE(std::abs(control), 0.7);
  EXPECT_EQ(simulate(problem, plan).total, plan.cost);

  problem.batch_cost = [](In points, IlqrProblem::Out results) {
    for (std::size_t k = 0; k < results.size(); ++k) results[k] = std::pow(points[4 * k + 2], 2);
  };
  EXPECT_NEAR(ilqr(problem).cost, plan.cost, 1e-8);
  problem.horizon = 41;
  EXPECT_TRUE(refuses([&] { simulate(problem, plan); }, "the plan is not for 41 steps"));
}

}  // namespace
}  // namespace bellmanite::control

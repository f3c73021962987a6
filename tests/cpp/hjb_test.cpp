#include "bellmanite/control/hjb.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "bellmanite/errors.hpp"
#include "control/hjb/stencil.hpp"

namespace bellmanite::control {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// dx = u dt + dW / 2 on each axis, at the cost |x|^2 + |u|^2.
HjbProblem noisy_plane(std::int64_t points) {
  return {.grid = Grid({{-3, 3, points}, {-3, 3, points}}),
          .drift = pointwise([](HjbPoint at) { return std::array{at.control(0), at.control(1)}; }),
          .diffusion = pointwise([](HjbPoint) { return std::array{0.5, 0.5}; }),
          .cost = pointwise([](HjbPoint at) {
            return std::pow(std::hypot(at.state(0), at.state(1)), 2) +
                   std::pow(std::hypot(at.control(0), at.control(1)), 2);
          }),
          .controls = ControlBox{{-4, -4}, {4, 4}, pointwise([](HjbPoint at) {
                                   return std::array{-at.gradient(0) / 2, -at.gradient(1) / 2};
                                 })},
          .discount_rate = 1};
}

TEST(Hjb, JumpsHaveTheDriftAsMeanAndTheNoiseAsCovariance) {
  constexpr int kSize = 3;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<double> normal;
  HjbProblem problem{.grid = Grid({{0, 1, 21}, {0, 2, 21}, {0, 1, 21}}), .noises = 4};
  const Grid& grid = problem.grid;
  const auto middle = static_cast<std::int32_t>(grid.size() / 2);
  const std::vector<double> origin = grid.states(middle, middle + 1);
  for (const HjbScheme scheme :
       {HjbScheme::kUpwind, HjbScheme::kSemiLagrangian, HjbScheme::kCentral}) {
    const detail::hjb::Stencil stencil(problem, grid, scheme);
    for (int trial = 0; trial < 100; ++trial) {
      std::array<double, kSize> drift{};
      std::array<double, kSize * 4> noise{};
      for (double& x : drift) x = normal(random);
      for (double& x : noise) x = normal(random);
      for (int d = 0; d < kSize && trial % 2 == 0; ++d) noise[5 * d] = 20;
      detail::hjb::Jumps jumps;
      stencil.jumps_from(middle, {drift.data(), noise.data(), 1}, jumps);
      for (int d = 0; d < kSize; ++d) {
        const int e = (d + 1) % kSize;
        double mean = 0;
        double product = 0;
        for (int k = 0; k < jumps.count; ++k) {
          ASSERT_GT(jumps.rates[k], 0);
          const std::vector<double> to = grid.states(jumps.points[k], jumps.points[k] + 1);
          mean += jumps.rates[k] * (to[d] - origin[d]);
          product += jumps.rates[k] * (to[d] - origin[d]) * (to[e] - origin[e]);
        }
        double covariance = 0;
        for (int j = 0; j < 4; ++j) covariance += noise[4 * d + j] * noise[4 * e + j];
        EXPECT_NEAR(mean, drift[d], 1e-8);
        EXPECT_NEAR(product, covariance, scheme == HjbScheme::kSemiLagrangian ? 0.3 : 1e-8);
      }
    }
  }
}

TEST(Hjb, ARegulatorMeetsItsRiccatiEquation) {
  const double riccati = (std::sqrt(5.0) - 1) / 2;
  const HjbSolution found = solve_hjb(noisy_plane(41), {.scheme = HjbScheme::kCentral});
  const std::array state{0.6, -0.9};
  ASSERT_TRUE(found.converged);
  EXPECT_NEAR(found.value(state), riccati * (0.36 + 0.81 + 0.5), 1e-3);
  EXPECT_NEAR(found.control(state)[1], 0.9 * riccati, 1e-2);
  EXPECT_NEAR(found.stationary_density().density[found.values.size() / 2], riccati / (0.25 * M_PI),
              0.02);
  EXPECT_EQ(found.simulate(state, {.duration = 1, .step = 0.1})[0].times.size(), 11);
}

TEST(Hjb, TheSearchAgreesWithTheFormulaOverAHorizon) {
  HjbProblem problem = noisy_plane(7);
  problem.horizon = 1;
  problem.switching = {{0, 1}, {2, 0}};
  const HjbSolution by_formula = solve_hjb(problem, {.steps = 3});
  std::get<ControlBox>(problem.controls).formula = {};
  EXPECT_THAT(solve_hjb(problem, {.steps = 3}).values,
              testing::Pointwise(testing::DoubleNear(1e-4), by_formula.values));
}

// Large enough for cycles on a part of the grid.
TEST(Hjb, TheTimeToLeaveAStripIsAParabola) {
  const HjbProblem problem{
      .grid = Grid({{0, 1, 41}, {0, 1, 30, true}}),
      .drift = pointwise([](HjbPoint at) { return std::array{0.0, at.control()}; }),
      .diffusion = pointwise([](HjbPoint) { return std::array{1.0, 0.2}; }),
      .cost = pointwise([](HjbPoint) { return 1.0; }),
      .controls = ControlList{{-1}, {1}},
      .boundaries = {{Boundary::kAbsorbing, Boundary::kAbsorbing}, {}}};
  const HjbSolution found = solve_hjb(problem);
  const std::vector<double> states = problem.grid.states();
  for (std::size_t i = 0; i < found.values.size(); ++i) {
    EXPECT_LE(found.lower[i], states[i] * (1 - states[i]) + 1e-13);
    EXPECT_GE(found.upper[i], states[i] * (1 - states[i]) - 1e-13);
  }
  EXPECT_LT(found.error_bound, 1e-6);
}

TEST(Hjb, LongStepsMeetTheLeastTimeOfADoubleIntegrator) {
  const HjbSolution found = solve_hjb({
      .grid = Grid({{-2, 2, 81}, {-2, 2, 81}}),
      .drift = pointwise([](HjbPoint at) { return std::array{at.state(1), at.control()}; }),
      .cost = pointwise([](HjbPoint) { return 1.0; }),
      .controls = ControlList{{-1}, {0}, {1}},
      .target = pointwise([](HjbPoint at) { return at.state(0) == 0 && at.state(1) == 0; }),
  });
  EXPECT_EQ(found.scheme, HjbScheme::kCharacteristics);
  EXPECT_NEAR(found.value(std::array{1.0, 0.0}), 2, 0.05);
}

TEST(Hjb, RefusesARuleOfTheWrongSizeAndNamesANan) {
  HjbProblem problem = noisy_plane(3);
  problem.controls = ControlList{{1, 2}};
  problem.drift = pointwise([](HjbPoint) { return 1.0; });
  EXPECT_THAT([&] { solve_hjb(problem); }, ThrowsMessage<InputError>(HasSubstr("needs 2")));
  problem.drift = pointwise([](HjbPoint at) { return std::array{0.0, std::sqrt(at.state(1))}; });
  EXPECT_THAT([&] { solve_hjb(problem); },
              ThrowsMessage<InputError>(HasSubstr("state (x0=-3, x1=-3), control (1, 2)")));
}

}  // namespace
}  // namespace bellmanite::control

#include "bellmanite/games.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "assertions.hpp"
#include "base/random.hpp"
#include "bellmanite/solve.hpp"
#include "games/long_float.hpp"

namespace bellmanite::tests {
namespace {

/// Each joint action leads to one random state, and pays each player 0, 1 or 2.
games::Game degenerate_game(std::uint64_t seed, const std::vector<ActionIndex>& counts,
                            int rewards) {
  constexpr int kStates = 5;
  detail::RandomStream random(seed);
  const int joint = std::reduce(counts.begin(), counts.end(), 1, std::multiplies());
  std::vector<double> moves(static_cast<std::size_t>(kStates) * joint * kStates);
  for (int pair = 0; pair < kStates * joint; ++pair)
    moves[pair * kStates + random.below(kStates)] = 1;
  std::vector paid(rewards, std::vector<double>(static_cast<std::size_t>(kStates) * joint));
  DenseArrays arrays{kStates, joint, moves, {}, Layout::kStateActionState};
  for (std::vector<double>& own : paid) {
    for (double& reward : own) reward = random.below(3);
    arrays.rewards.push_back({own, RewardOn::kPair, std::to_string(arrays.rewards.size())});
  }
  return {Mdp::from_arrays(arrays), counts};
}

TEST(LongFloat, KeepsWhatDoublesLose) {
  using Long = games::LongFloat<17>;
  detail::RandomStream random(1);
  const auto draw = [&] { return std::ldexp(random.uniform() - 0.5, random.below(400) - 200); };
  for (int trial = 0; trial < 200; ++trial) {
    const double a = draw();
    const double b = draw();
    EXPECT_EQ(static_cast<double>(Long(a) + Long(b) - Long(a)), b);
    EXPECT_EQ(static_cast<double>(Long(a) * Long(b) - Long(a * b)), std::fma(a, b, -(a * b)));
    EXPECT_LT(std::abs(static_cast<double>(Long(a) / Long(b) * Long(b) / Long(a) - Long(1))),
              1e-300);
    EXPECT_EQ(Long(a) < Long(b), a < b);
  }
}

TEST(MatrixGame, BoundsHoldAtEveryScale) {
  detail::RandomStream random(2);
  for (int trial = 0; trial < 120; ++trial) {
    const int rows = 1 + random.below(6);
    const int columns = 1 + random.below(6);
    const int spread = std::array{1, 40, 300}[trial % 3];
    std::vector<double> payoffs(static_cast<std::size_t>(rows) * columns);
    for (double& payoff : payoffs) payoff = std::ldexp(1 + random.below(3), random.below(spread));
    const games::MatrixSolution found = games::matrix_game(payoffs, rows, columns, {.rtol = 1e-12});
    const auto& [x, y] = found.strategies;
    std::vector<long double> earned(columns);
    std::vector<long double> conceded(rows);
    for (int cell = 0; cell < rows * columns; ++cell) {
      earned[cell % columns] += static_cast<long double>(x[cell / columns]) * payoffs[cell];
      conceded[cell / columns] += static_cast<long double>(y[cell % columns]) * payoffs[cell];
    }
    EXPECT_LE(found.lower, std::ranges::min(earned) / std::accumulate(x.begin(), x.end(), 0.0L));
    EXPECT_GE(found.upper, std::ranges::max(conceded) / std::accumulate(y.begin(), y.end(), 0.0L));
    EXPECT_LE(found.error_bound, 1e-12 * found.value);
  }
}

TEST(ZeroSumGame, TheBigMatchFromRows) {
  const std::vector<games::GameRow> rows{{"play", {"wait", "L"}, "play", 1, {1}},
                                         {"play", {"wait", "R"}, "play", 1, {0}},
                                         {"play", {"stop", "L"}, "lost", 1, {0}},
                                         {"play", {"stop", "R"}, "won", 1, {1}},
                                         {"won", {"wait", "L"}, "won", 1, {1}}};
  const games::Game game = games::Game::from_rows(rows);
  const games::ZeroSumSolution found = games::solve(game, 0.9);
  EXPECT_LE(found.lower[0], 5);
  EXPECT_GE(found.upper[0], 5);
  EXPECT_LE(found.error_bound, 5e-6);
  EXPECT_NEAR(found.strategies[0][0], 1 / 1.1, 1e-6);
  EXPECT_NEAR(solve(game.against(found.strategies, 1), Discounted(0.9)).value("play"), -5, 1e-5);
  EXPECT_TRUE(refuses([&] { games::Game::from_rows(std::span(rows).subspan(1)); }, "(wait, L)"));
  EXPECT_TRUE(refuses([&] { games::Game(game.mdp(), {2, 3}); }, "4 joint actions for 6"));
  EXPECT_TRUE(refuses([&] { games::evaluate(game, {{1}, {1}}, {0.9}); }, "for 3 choices"));
}

TEST(ZeroSumGame, BothMethodsAndTheLearnerAgree) {
  for (int seed = 0; seed < 4; ++seed) {
    const games::Game game = degenerate_game(seed, {3, 2}, 1);
    const games::ZeroSumSolution quick = games::solve(game, 0.8);
    const games::ZeroSumSolution plain =
        games::solve(game, 0.8, {.method = games::Method::kShapley});
    EXPECT_THAT(quick.lower, testing::Pointwise(testing::Le(), plain.upper));
    EXPECT_THAT(quick.upper, testing::Pointwise(testing::Ge(), plain.lower));
    games::MinimaxQ learner(game, 0.8, {.step_size = 1});
    learner.train({.steps = 4000, .max_episode_steps = 1});
    EXPECT_THAT(learner.values(), testing::Pointwise(testing::DoubleNear(1e-3), quick.values));
  }
}

TEST(ZeroSumGame, SoccerIsFair) {
  const games::Game game = games::soccer(2, 4);
  const games::ZeroSumSolution found = games::solve(game, 0.999);
  const auto value = [&](const Label& state) {
    return found.values[game.mdp().state_index(state)];
  };
  EXPECT_NEAR(value({1, 2, 0, 1, 0}), -value({0, 2, 1, 1, 1}), 1e-6);
  EXPECT_GT(value({1, 2, 0, 1, 0}), 0);
}

TEST(Nash, NoPlayerGainsByTheirBestResponse) {
  for (int seed = 0; seed < 8; ++seed) {
    const std::vector<ActionIndex> counts(2 + seed % 2, 3 - seed % 2);
    const games::Game game = degenerate_game(seed, counts, static_cast<int>(counts.size()));
    const games::Profile found = games::nash(
        game, {0.9}, {.method = seed < 4 ? games::Method::kAuto : games::Method::kHomotopy});
    for (int player = 0; player < game.num_players(); ++player) {
      const Solution best = solve(game.against(found.strategies, player), Discounted(0.9));
      EXPECT_THAT(std::span(found.values).subspan(player * best.values.size(), best.values.size()),
                  testing::Pointwise(testing::DoubleNear(2e-5), best.values));
    }
  }
}

}  // namespace
}  // namespace bellmanite::tests

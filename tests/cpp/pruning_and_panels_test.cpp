// The short cuts that graph analysis and elimination take only on larger models.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <string>
#include <vector>

#include "backends/cpu/linear/elimination.hpp"
#include "backends/cpu/linear/fill_order.hpp"
#include "base/random.hpp"
#include "bellmanite/problems.hpp"
#include "bellmanite/solve.hpp"
#include "model/graph.hpp"
#include "plain_model.hpp"

namespace bellmanite::tests {
namespace {

using detail::Mask;

constexpr int kRoomStates = 96;
using Reachable = std::vector<std::bitset<kRoomStates>>;

/// Rooms in a line, each a cycle, with a few random walks between them. The first is never left.
PlainModel line_of_rooms(int states, int width, detail::RandomStream& random) {
  PlainModel model(states);
  for (int state = 0; state < states; ++state) {
    const int room = state / width * width;
    model[state].push_back({0, {{room + (state + 1) % width, 1.0}}});
    if (room == 0 || (state != room && random.below(3) > 0)) continue;
    const int reach = random.below(12) == 0 ? 3 * width : width;
    const int up = std::min(room + width + random.below(reach), states - 1);
    model[state].push_back({0, {{room - 1 - random.below(width), 0.5}, {up, 0.5}}});
    if (random.below(25) == 0) model[state].push_back({0, {{random.below(states), 1.0}}});
  }
  return model;
}

/// Drops the choices that `is_sound` refuses, given who can reach whom, until none is left.
Mask by_closure(const PlainModel& model, const auto& is_sound, Reachable& reaches) {
  Mask allowed;
  for (const auto& choices : model) allowed.insert(allowed.end(), choices.size(), 1);
  const auto each_move = [&](const auto& visit) {
    for (int state = 0, pair = 0; state < kRoomStates; ++state) {
      for (const Choice& choice : model[state]) {
        for (const auto& outcome : choice.outcomes) visit(state, pair, outcome.first);
        ++pair;
      }
    }
  };
  for (Mask before; before != allowed;) {
    before = allowed;
    reaches.assign(kRoomStates, {});
    each_move([&](int state, int pair, int next) {
      reaches[state].set(state);
      if (allowed[pair] != 0) reaches[state].set(next);
    });
    for (int via = 0; via < kRoomStates; ++via) {
      for (auto& row : reaches) row |= row[via] ? reaches[via] : row;
    }
    each_move([&](int state, int pair, int next) {
      if (!is_sound(state, next)) allowed[pair] = 0;
    });
  }
  return allowed;
}

TEST(Pruning, AgreesWithTheTransitiveClosure) {
  const SolveOptions options;
  detail::Monitor monitor(options);
  for (int seed = 0; seed < 40; ++seed) {
    detail::RandomStream random(seed);
    const PlainModel model = line_of_rooms(kRoomStates, std::array{2, 3, 4, 12}[seed % 4], random);
    const Mdp mdp = to_mdp(model);
    const detail::Graph graph(mdp.model(), monitor);
    const Mask all(mdp.num_pairs(), 1);
    Reachable reaches;
    const auto returns = [&](int state, int next) { return reaches[next].test(state); };
    EXPECT_EQ(graph.end_components(all).pairs, by_closure(model, returns, reaches)) << seed;

    const int target = kRoomStates - 1 - random.below(kRoomStates / 2);
    by_closure(model, [&](int, int next) { return reaches[next].test(target); }, reaches);
    Mask goal(kRoomStates);
    goal[target] = 1;
    std::vector<std::int32_t> choices(kRoomStates);
    const Mask found = graph.almost_surely(all, goal, choices);
    for (int state = 0; state < kRoomStates; ++state) {
      EXPECT_EQ(found[state] != 0, reaches[state].test(target)) << seed << ", " << state;
    }
  }
}

TEST(LargeLineOfRooms, IsTakenApartInAFewPasses) {
  constexpr int kStates = 1'000'000;
  PlainModel model(kStates);
  for (int state = 0; state < kStates; ++state) {
    model[state].push_back({0, {{state ^ 1, 1.0}}});
    if (state < 2 || state >= kStates - 2) continue;
    model[state].push_back({0, {{state - 2, 0.5}, {state + 2, 0.5}}});
  }
  const Solution best = solve(to_mdp(model), Reach{std::vector{0}});
  EXPECT_NEAR(best.values[kStates / 4], 0.75, 1e-5);
  EXPECT_LT(best.iterations, 30);
}

TEST(Pruning, ATimeLimitEndsTheSearchForComponents) {
  constexpr int kLength = 70'000;
  PlainModel model(kLength + 1);
  for (int state = 0; state < kLength; ++state) model[state] = {{1, {{state + 1, 1.0}}}};
  const Solution cut = solve(to_mdp(model), Total{}, {.time_limit = 0});
  EXPECT_FALSE(cut.converged);
  for (int state = 0; state <= kLength; ++state) {
    ASSERT_LE(cut.lower[state], kLength - state);
    ASSERT_GE(cut.upper[state], kLength - state);
  }
}

TEST(Elimination, ProvesTheChanceBesideAPitWhereSafeRunsTakeAlmostForEver) {
  for (int seed = 0; seed < 6; ++seed) {
    constexpr int kSide = 16;
    detail::RandomStream random(seed);
    std::string map;
    for (int cell = 0; cell < kSide * kSide; ++cell) {
      map += cell == kSide * kSide - 1 ? 'G' : cell % 15 > 2 && random.below(8) == 0 ? 'P' : '.';
      if (cell % kSide == kSide - 1) map += '\n';
    }
    const Mdp field = problems::grid_world({.map = map, .slip = 0.2});
    const Solution best = solve(field, Reach{"goal"});
    const Solution hurried = solve(field, Reach{.target = "goal", .within = 300});
    for (StateIndex state = 0; state < field.num_states(); ++state) {
      ASSERT_GE(best.upper[state], hurried.lower[state]) << seed;
    }
  }
}

TEST(Elimination, SolvesBothWaysWhereRowsFormPanels) {
  constexpr int kSide = 30;
  constexpr int kCells = kSide * kSide;
  constexpr double kDiscount = 0.999;
  detail::RandomStream random(1);
  PlainModel model(kCells);
  for (int state = 0; state < kCells; ++state) {
    Choice& choice = model[state].emplace_back();
    // Some moves go one way only, so that the factors' patterns differ.
    for (const int step : {1, -1, kSide, -kSide}) {
      choice.outcomes[(state + kCells + step * std::min(random.below(8), 1)) % kCells] += 0.25;
    }
  }
  const Mdp mdp = to_mdp(model);
  const SolveOptions options;
  detail::Monitor monitor(options);
  const detail::Transitions& rows = mdp.model().transitions;
  const auto matrix = detail::FlowMatrix::of_policy(rows, kDiscount, fill_order(rows, monitor));
  const auto factors = detail::Elimination::factor(matrix, kInf, monitor);
  if (!factors) FAIL();

  std::vector<double> x(kCells);
  std::ranges::generate(x, [&] { return random.uniform(); });
  std::vector<double> right(kCells);
  std::vector<double> left(kCells);
  for (int i = 0; i < kCells; ++i) {
    right[i] += matrix.leak[i] * x[i];
    left[i] += matrix.leak[i] * x[i];
    for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
      right[i] += matrix.flow[k] * (x[i] - x[matrix.to[k]]);
      left[i] += matrix.flow[k] * x[i];
      left[matrix.to[k]] -= matrix.flow[k] * x[i];
    }
  }
  factors->solve(right);
  factors->solve_transposed(left);
  for (int i = 0; i < kCells; ++i) {
    EXPECT_NEAR(right[i], x[i], 1e-12);
    EXPECT_NEAR(left[i], x[i], 1e-12);
  }
}

}  // namespace
}  // namespace bellmanite::tests

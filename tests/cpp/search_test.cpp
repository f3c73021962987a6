#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "bellmanite/errors.hpp"
#include "bellmanite/learn/environments.hpp"
#include "bellmanite/tree_search.hpp"
#include "search/self_play/brain.hpp"

namespace bellmanite::search {
namespace {

using Position = std::vector<double>;

Position position_after(const Game& game, const std::vector<ActionIndex>& moves) {
  Position state = start_of(game);
  for (const ActionIndex move : moves) take(game, state, move);
  return state;
}

/// Looks at every cell and direction, and shares nothing with the bitboards.
bool shows_a_line(const std::vector<std::int8_t>& cells, const BoardOptions& board) {
  const auto at = [&](int row, int column) {
    const bool inside = row >= 0 && row < board.rows && column >= 0 && column < board.columns;
    return inside ? cells[row * board.columns + column] : 0;
  };
  for (int cell = 0; cell < std::ssize(cells); ++cell) {
    for (const auto& [down, right] : {std::pair{0, 1}, {1, 0}, {1, 1}, {1, -1}}) {
      int length = 0;
      while (cells[cell] != 0 && at(cell / board.columns + length * down,
                                    cell % board.columns + length * right) == cells[cell]) {
        ++length;
      }
      if (length >= board.connect) return true;
    }
  }
  return false;
}

/// A random graph of five levels, with rewards on its moves and turns that need not alternate.
class RandomDuel final : public Game {
 public:
  explicit RandomDuel(std::uint64_t seed)
      : Game({.num_actions = 3, .state_size = 2, .players = 2}), seed_(seed) {}

  void start(std::span<double> state, Random& /*random*/) const override {
    state[0] = state[1] = 0;
  }
  [[nodiscard]] std::int32_t player(std::span<const double> state) const override {
    return fate(state, 3).below(2);
  }
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override {
    std::iota(out.begin(), out.end(), 0);
    return state[0] == 5 ? 0 : 1 + fate(state, 4).below(3);
  }
  Transition advance(std::span<double> state, ActionIndex action, Random& /*r*/) const override {
    Random drawn = fate(state, action);
    ++state[0];
    state[1] = drawn.below(4);
    return {drawn.below(9) - 4.0, drawn.below(8) == 0};
  }

 private:
  [[nodiscard]] Random fate(std::span<const double> state, int purpose) const {
    return Random(seed_, static_cast<std::uint64_t>(100 * state[0] + 10 * state[1] + purpose));
  }
  std::uint64_t seed_;
};

double plain_minimax(const Game& game, const Position& state, double discount = 1) {
  double best = actions_in(game, state).empty() ? 0 : -HUGE_VAL;
  for (const ActionIndex action : actions_in(game, state)) {
    Position next = state;
    const auto [reward, over] = take(game, next, action);
    const double sign = game.player(next) == game.player(state) ? discount : -discount;
    best = std::max(best, reward + (over ? 0 : sign * plain_minimax(game, next, discount)));
  }
  return best;
}

/// Stopping pays 0.4. Going on shows a number that is uniform on (-1, 1), and guessing its sign
/// pays
/// 1. So it is worth 1, but 0 to a search that cannot get past the noise.
class NoisyGuess final : public Game {
 public:
  explicit NoisyGuess(bool chance = true)
      : Game({.num_actions = 2, .state_size = 1, .chance = chance}) {}

  void start(std::span<double> state, Random& /*random*/) const override { state[0] = 9; }
  std::int32_t actions(std::span<const double> /*s*/, std::span<ActionIndex> out) const override {
    std::iota(out.begin(), out.end(), 0);
    return 2;
  }
  Transition advance(std::span<double> state, ActionIndex action, Random& random) const override {
    if (state[0] != 9) return {(state[0] > 0) == (action == 1) ? 1.0 : -1.0, true};
    state[0] = random.uniform(-1, 1);
    return {action == 0 ? 0.4 : 0, action == 0};
  }
};

TEST(Boards, EndExactlyWhenTheyShowALineOrAreFull) {
  Random random(1);
  for (const BoardOptions& board : std::vector<BoardOptions>{{},
                                                             {7, 8, 4, true},
                                                             {9, 9, 5, false},
                                                             {8, 12, 4, true},
                                                             {1, 5, 2, true},
                                                             {63, 1, 2, false},
                                                             {31, 2, 3, false},
                                                             {2, 2, 3, true}}) {
    const auto game = connect_four(board);
    for (int episode = 0; episode < 10; ++episode) {
      Position state = start_of(*game);
      for (bool over = false; !over;) {
        const Transition made =
            take(*game, state, detail::any_of(actions_in(*game, state), random));
        const std::vector<std::int8_t> cells = game->cells(state);
        ASSERT_EQ(made.reward, shows_a_line(cells, board) ? 1 : 0);
        over = made.reward == 1 || std::ranges::count(cells, 0) == 0;
        ASSERT_EQ(made.terminated, over);
        ASSERT_EQ(actions_in(*game, state).empty(), over);
      }
    }
  }
}

TEST(Boards, RollOutWithTheChancesOfRandomPlay) {
  constexpr int kGames = 20'000;
  const auto mean_of = [](const Game& game, const auto& rollout) {
    Random random(2);
    double sum = 0;
    for (int index = 0; index < kGames; ++index) {
      Position state = start_of(game);
      sum += rollout(state, random);
    }
    return sum / kGames;
  };
  const auto game = tic_tac_toe();
  EXPECT_NEAR(mean_of(*game, [&](auto& s, auto& r) { return game->rollout(s, 1, 99, r); }),
              0.584921 - 0.288095, 0.025);
  for (const auto& board : {connect_four({3, 4, 3, true}), connect_four({2, 22, 2, true})}) {
    EXPECT_NEAR(
        mean_of(*board, [&](auto& s, auto& r) { return board->rollout(s, 0.9, 8, r); }),
        mean_of(*board, [&](auto& s, auto& r) { return board->Game::rollout(s, 0.9, 8, r); }),
        0.015);
  }
}

TEST(Boards, SymmetriesCommuteWithMoves) {
  Random random(3);
  for (const auto& game : {tic_tac_toe(), connect_four(), connect_four({3, 4, 4, false})}) {
    for (const Symmetry& symmetry : game->rules().symmetries) {
      Position plain = start_of(*game);
      Position turned = plain;
      for (int move = 0; move < 4; ++move) {
        const ActionIndex action = detail::any_of(actions_in(*game, plain), random);
        take(*game, plain, action);
        take(*game, turned, symmetry.actions[action]);
      }
      std::vector<float> seen(game->observation_size());
      std::vector<float> seen_turned(seen.size());
      game->observe(plain, seen);
      game->observe(turned, seen_turned);
      for (std::size_t at = 0; at < seen.size(); ++at) {
        EXPECT_EQ(seen[at], seen_turned[symmetry.entries[at]]);
      }
    }
  }
}

TEST(TreeSearch, ProofsAndAlphaBetaAgreeWithMinimax) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const auto game = std::make_shared<RandomDuel>(seed);
    const Position start = start_of(*game);
    ExactSolver solver(game);
    const Position all = all_positions(*game, start);
    for (std::size_t at = 0; at < all.size(); at += 2) {
      const Position state{all[at], all[at + 1]};
      ASSERT_EQ(solver.value(state), plain_minimax(*game, state));
    }
    // With so much exploration, every branch is tried to its end.
    PlannerOptions options{.discount = 0.5, .seed = seed, .exploration = 1e6};
    if (seed % 2 == 1) {
      options.evaluator = [](auto...) {};
      options.batch_size = 8;
    }
    const Plan plan = Planner(game, options).plan(start);
    ASSERT_TRUE(plan.proven);
    EXPECT_EQ(plan.value, plain_minimax(*game, start, 0.5));
  }
}

TEST(TreeSearch, BatchesAreFilledAndEverySimulationIsCounted) {
  std::vector<std::size_t> sizes;
  Planner planner(
      connect_four(),
      {.evaluator = [&](auto, auto, std::span<double> values) { sizes.push_back(values.size()); },
       .batch_size = 16});
  const Plan plan = planner.plan(start_of(*connect_four()), {.simulations = 1000});
  EXPECT_EQ(plan.simulations, 1000);
  EXPECT_EQ(std::reduce(plan.visits.begin(), plan.visits.end()), 1000);
  EXPECT_EQ(std::ranges::max(sizes), 16);
  EXPECT_LT(sizes.size(), 80);
}

TEST(TreeSearch, GrowsPastContinuousNoise) {
  const auto game = std::make_shared<NoisyGuess>();
  Planner planner(game, {.widening = 0.5});
  const Plan plan = planner.plan(start_of(*game), {.simulations = 20'000});
  EXPECT_EQ(plan.action, 1);
  EXPECT_GT(plan.value, 0.8);
  EXPECT_EQ(Planner(game, {.widening = 1e6}).plan(start_of(*game)).action, 0);
  EXPECT_THROW(Planner(std::make_shared<NoisyGuess>(false)).plan(start_of(*game)), InputError);
}

TEST(TreeSearch, ReusesTheSubtreeUnderChance) {
  const auto game = game_of(learn::four_rooms());
  Planner planner(game, {.discount = 0.5});
  Position state = start_of(*game);
  for (int move = 0; move < 5; ++move) {
    const Plan plan = planner.plan(state, {.simulations = 500});
    EXPECT_EQ(plan.reused > 0, move > 0);
    EXPECT_EQ(std::reduce(plan.visits.begin(), plan.visits.end()), 500 + plan.reused);
    take(*game, state, plan.action, move);
  }
}

TEST(TreeSearch, AFullTreeGoesOnWithoutGrowing) {
  const auto game = connect_four();
  const Position threatened = position_after(*game, {0, 3, 0, 3, 1, 3});
  for (const Evaluator& evaluator : {Evaluator(), Evaluator([](auto...) {})}) {
    Planner planner(game,
                    {.evaluator = evaluator, .batch_size = evaluator ? 4 : 1, .max_bytes = 50'000});
    const Plan plan = planner.plan(threatened, {.simulations = 5000});
    EXPECT_EQ(plan.simulations, 5000);
    EXPECT_LT(plan.nodes, 700);
    EXPECT_EQ(plan.action, 3);
  }
}

TEST(MuZero, GradientsMatchDifferencesOfTheLoss) {
  const auto game = game_of(learn::catch_game(4, 3));
  const auto design = detail::design_of(*game, MuZero{.latent = 16, .unroll = 3, .consistency = 1});
  std::vector<detail::Blueprint> blueprints = design->blueprints({.hidden = std::vector{16}});
  for (detail::Blueprint& blueprint : blueprints) blueprint.in_units.reset();
  const detail::Brain brain(*game, blueprints, 1);
  detail::MoveReplay replay(*game, 1, 99, 0.9, 0.5);
  for (int step = 0; step < 8; ++step) {
    const auto event = step % 3 == 2 ? learn::Event::kTerminated : learn::Event::kMoved;
    replay.add({{{.reward = step / 8.0, .value = 0.3, .action = step % 3, .event = event}},
                {step % 3 * 1.0, step % 2 * 1.0, 1},
                {0.2F, 0.8F, -1}});
  }
  const auto coach = design->coach(brain, 1);
  // The target of the consistency loss is held fixed, which differences cannot do.
  const auto plain_coach = detail::design_of(*game, MuZero{16, 3, 0})->coach(brain, 1);
  std::vector<network::Floats> gradients = brain.new_gradients();
  const auto loss = [&](std::uint64_t seed) {
    detail::Lesson lesson(*game, brain, replay);
    Random random(seed);
    (seed % 3 == 0 ? plain_coach : coach)->teach(lesson, random, 1, gradients);
    return lesson.losses.weighted;
  };
  Random random(5);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    loss(seed);
    const std::size_t part = seed % 3;
    const std::vector gradient(gradients[part].all().begin(), gradients[part].all().end());
    auto& weights = const_cast<network::Floats&>(brain.trained(part));
    const network::Floats before = weights;
    std::vector<float> way(weights.size());
    double slope = 0;
    for (std::size_t at = 0; at < way.size(); ++at) {
      way[at] = before.data()[at] == 0 ? 0 : static_cast<float>(random.uniform(-1e-4, 1e-4));
      slope += way[at] * gradient[at];
    }
    std::ranges::transform(before.all(), way, weights.data(), std::plus());
    const double above = loss(seed);
    std::ranges::transform(before.all(), way, weights.data(), std::minus());
    const double below = loss(seed);
    weights = before;
    EXPECT_NEAR((above - below) / 2, slope, 0.02 * std::abs(slope) + 1e-6) << seed;
  }
}

TEST(SelfPlay, GoesOnExactlyAcrossThreadsInterruptionsAndCheckpoints) {
  const Settings settings{.simulations = 4,
                          .games = 100,
                          .hidden = std::vector{16},
                          .batch_size = 32,
                          .buffer_size = 400,
                          .replays = 1};
  const std::vector<std::pair<std::shared_ptr<const Game>, Algorithm>> cases{
      {tic_tac_toe(), AlphaZero{}},
      {tic_tac_toe(), MuZero{}},
      {game_of(learn::cart_pole()), MuZero{}}};
  for (const auto& [game, method] : cases) {
    Agent whole(game, method, settings);
    whole.train({.steps = 800, .threads = 1});
    Agent first(game, method, settings);
    first.train({.steps = 500, .time_limit = 0.002, .threads = 3});
    Agent second(game, method, settings, first.checkpoint());
    second.train({.steps = 800 - second.steps(), .threads = 3});
    EXPECT_EQ(second.checkpoint().bytes, whole.checkpoint().bytes);
    EXPECT_EQ(second.checkpoint().numbers, whole.checkpoint().numbers);
  }
}

TEST(SelfPlay, ADamagedCheckpointIsRefusedOrHarmless) {
  const Settings settings{.simulations = 2, .games = 2, .hidden = std::vector{4}, .batch_size = 4};
  Agent agent(tic_tac_toe(), MuZero{.latent = 16}, settings);
  agent.train({.steps = 8});
  const Checkpoint saved = agent.checkpoint();
  int refused = 0;
  for (std::size_t at = 0; at < saved.integers.size() + saved.numbers.size(); ++at) {
    Checkpoint damaged = saved;
    if (at < saved.integers.size()) {
      damaged.integers[at] += 77;
    } else {
      damaged.numbers[at - saved.integers.size()] += 77;
    }
    try {
      Agent(tic_tac_toe(), MuZero{.latent = 16}, settings, damaged)
          .train({.steps = 2, .threads = 1});
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace bellmanite::search

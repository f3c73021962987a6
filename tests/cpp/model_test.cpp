// Under sanitizers, GCC 12 warns about the alternatives that a Label does not hold.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <gtest/gtest.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/builder.hpp"
#include "bellmanite/cancellation.hpp"
#include "bellmanite/problems.hpp"
#include "bellmanite/solve.hpp"
#include "families.hpp"

namespace bellmanite::tests {
namespace {

using Numbers = std::vector<double>;
using Indices = std::vector<std::int32_t>;
using WideIndices = std::vector<std::int64_t>;

template <typename T>
std::span<const T> view(const std::vector<T>& values) {
  return values;
}

Numbers rewards_of(const Mdp& mdp, std::string_view name = {}) {
  return {mdp.rewards(name).begin(), mdp.rewards(name).end()};
}

/// The model that every way in is given below.
const PlainModel kMachine{
    {{1, {{0, 0.75}, {1, 0.25}}}, {2, {{2, 1.0}}}},
    {{3, {{1, 1.0}}}, {4, {{0, 0.5}, {2, 0.5}}}},
    {{5, {{0, 1.0}}}, {6, {{1, 0.125}, {2, 0.875}}}},
};

void expect_holds(const Mdp& mdp, const PlainModel& model) {
  const SparseArrays wanted(model);
  const ModelArrays found = mdp.to_arrays();
  EXPECT_EQ(mdp.num_states(), wanted.num_states);
  EXPECT_EQ(found.states, wanted.states);
  EXPECT_EQ(found.actions, wanted.actions);
  EXPECT_EQ(found.row_starts, WideIndices(wanted.row_starts.begin(), wanted.row_starts.end()));
  EXPECT_EQ(found.next_states, wanted.next_states);
  EXPECT_EQ(found.probabilities, wanted.probabilities);
  EXPECT_EQ(rewards_of(mdp), wanted.rewards);
}

/// In no order, and with the rows of each pair apart.
std::vector<Row> scattered_rows(const PlainModel& model) {
  std::vector<Row> rows;
  for (int state = 0; state < std::ssize(model); ++state) {
    for (int action = 0; action < std::ssize(model[state]); ++action) {
      for (const auto& [next, probability] : model[state][action].outcomes) {
        rows.push_back({state, action, next, probability, model[state][action].reward});
      }
    }
  }
  std::vector<Row> scattered;
  for (const StateIndex row : random_numbering(rows.size())) scattered.push_back(rows[row]);
  return scattered;
}

TEST(Making, FromRowsInAnyOrder) {
  for (const PlainModel& model : {kMachine, inventory(300, 8, 4)}) {
    expect_holds(Mdp::from_rows(scattered_rows(model)), model);
  }
}

TEST(Making, FromColumns) {
  const Indices states{2, 0, 0, 1, 1, 2, 0, 1, 2};
  const WideIndices actions{1, 0, 1, 0, 1, 0, 0, 1, 1};
  const Indices next{2, 1, 2, 1, 2, 0, 0, 0, 1};
  const Numbers probabilities{0.875, 0.25, 1, 1, 0.5, 1, 0.75, 0.5, 0.125};
  const Numbers rewards{6, 1, 2, 3, 4, 5, 1, 4, 6};
  expect_holds(Mdp::from_rows(RowArrays{3,
                                        view(states),
                                        view(actions),
                                        view(next),
                                        probabilities,
                                        {{rewards, RewardOn::kTransition}}}),
               kMachine);
}

TEST(Making, FromSparsePairsWithIntegersOfEitherWidth) {
  for (const PlainModel& model : {kMachine, with_terminal_states(inventory(300, 8, 4), 7),
                                  with_terminal_states(random_model({200, 5, 1, 1}), 3)}) {
    const SparseArrays arrays(model);
    expect_holds(Mdp::from_pairs(arrays.view()), model);
    const auto widened = [](const Indices& from) { return WideIndices(from.begin(), from.end()); };
    const WideIndices states = widened(arrays.states);
    const WideIndices starts = widened(arrays.row_starts);
    const WideIndices next = widened(arrays.next_states);
    PairArrays wide = arrays.view();
    wide.states = view(states);
    wide.row_starts = view(starts);
    wide.next_states = view(next);
    expect_holds(Mdp::from_pairs(wide), model);
  }
}

TEST(Making, FromDenseArraysInEitherLayout) {
  const Numbers by_action{.75, .25, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, .5, 0, .5, 0, .125, .875};
  const Numbers by_state{.75, .25, 0, 0, 0, 1, 0, 1, 0, .5, 0, .5, 1, 0, 0, 0, .125, .875};
  const Numbers rewards{1, 2, 3, 4, 5, 6};
  expect_holds(Mdp::from_arrays({3, 2, by_action, {{rewards}}}), kMachine);
  expect_holds(Mdp::from_arrays({3, 2, by_state, {{rewards}}, Layout::kStateActionState}),
               kMachine);
  const Numbers of_states{7, 8, 9};
  EXPECT_EQ(rewards_of(Mdp::from_arrays({3, 2, by_action, {{of_states, RewardOn::kState}}})),
            (Numbers{7, 7, 8, 8, 9, 9}));
  EXPECT_EQ(rewards_of(Mdp::from_arrays({3, 2, by_action, {{by_action, RewardOn::kTransition}}})),
            (Numbers{0.625, 1, 1, 0.5, 1, 0.78125}));
  EXPECT_EQ(rewards_of(Mdp::from_arrays({3, 2, by_action})), Numbers(6, 0));
  EXPECT_TRUE(
      refuses([&] { Mdp::from_arrays({3, 3, by_action}); }, "18 probabilities for 3 states"));
}

TEST(Making, FromAFunctionExploresWhatIsReachable) {
  const auto actions = [](const Label&) { return std::vector<Label>{0, 1}; };
  const auto outcomes = [](const Label& state, const Label& action) {
    const Choice& choice = kMachine.at(std::stoi(state.text())).at(std::stoi(action.text()));
    std::vector<Outcome> found{{"never", 0}};
    for (const auto& [next, p] : choice.outcomes) found.push_back({next, p, choice.reward});
    return found;
  };
  const Mdp mdp = Mdp::from_function(1, actions, outcomes);
  expect_holds(mdp, kMachine);
  EXPECT_EQ(mdp.start()[1], 1);
  EXPECT_TRUE(refuses([&] { Mdp::from_function(1, actions, outcomes, 2); }, "more than 2 states"));
  const auto nothing = [](const Label&, const Label&) { return std::vector<Outcome>(); };
  EXPECT_TRUE(refuses([&] { Mdp::from_function(1, actions, nothing); }, "sum to 0, not 1"));
}

TEST(Builder, KeepsLabelsRewardsSetsAndTheStart) {
  MdpBuilder builder({"money", "time"});
  builder.add("lobby", "wait", "lobby", 0.5, Numbers{-2, 1})
      .add("lobby", "wait", {2, 3}, 0.5, Numbers{6, 1})
      .add({2, 3}, "ride", "office", 1, Numbers{10, 4})
      .add("office", "ride", "lobby", 1, Numbers{99, 99});
  const Mdp mdp = builder.start("lobby").terminal("office").add_to_set("goal", "office").build();
  EXPECT_EQ(mdp.states()[1].text(), "(2, 3)");
  EXPECT_TRUE(mdp.is_terminal(mdp.state_index("office")));
  EXPECT_EQ(mdp.action_of(1), mdp.action_index("ride"));
  EXPECT_FALSE(mdp.find_pair(0, mdp.action_index("ride")));
  EXPECT_EQ(mdp.state_sets().at("goal"), Indices{2});
  EXPECT_EQ(rewards_of(mdp), (Numbers{2, 10}));
  EXPECT_EQ(rewards_of(mdp, "time"), (Numbers{1, 4}));

  const Solution solution = solve(mdp, Discounted(0.5), {.atol = 1e-12});
  EXPECT_NEAR(*solution.initial_value(), 6, 1e-12);
  EXPECT_EQ(solution.action("lobby"), Label("wait"));
  EXPECT_FALSE(solution.action("office"));
  const Explanation::Action receipt = solution.explain("lobby").actions.at(0);
  EXPECT_NEAR(receipt.outcomes.at(0).contribution, 0.5 * (-2 + 3), 1e-12);
  EXPECT_NEAR(receipt.outcomes.at(1).contribution, 0.5 * (6 + 5), 1e-12);
  EXPECT_NEAR(receipt.q, 6, 1e-12);
}

TEST(Builder, SortsIntegerLabels) {
  const Mdp mdp = MdpBuilder().add(30, 5, -4, 1).add(7, -1, 30, 1).build();
  EXPECT_EQ(mdp.state_index(-4), 0);
  EXPECT_EQ(mdp.state_index(30), 2);
  EXPECT_EQ(mdp.actions()[0], Label(-1));
}

TEST(Builder, NamesWhatIsWrong) {
  const auto loop = [] { return MdpBuilder().add("a", "go", "a", 1); };
  EXPECT_TRUE(refuses([] { (void)MdpBuilder().build(); }, "the model has no states"));
  EXPECT_TRUE(refuses([&] { (void)loop().start("b").build(); }, "start: the model has no state b"));
  EXPECT_TRUE(refuses([&] { (void)loop().start("a", 0.5).build(); }, "sum to 0.5, not 1"));
  EXPECT_TRUE(refuses([&] { (void)loop().add("a", "go", "b", 0.5).build(); },
                      "state a, action go: probabilities sum to 1.5, not 1"));
  EXPECT_TRUE(refuses([&] { loop().add("a", "go", "b", 1, Numbers{1, 2}); }, "2 rewards for 1"));
  EXPECT_TRUE(refuses([] { (void)MdpBuilder({"x", "x", "y"}).state(0).build(); }, "named 'x'"));
  EXPECT_TRUE(refuses([&] { (void)loop().build().state_index("b"); }, "no state b"));
  EXPECT_TRUE(refuses([&] { (void)loop().build().branches(1); }, "no pair at position 1"));
}

TEST(Tidying, MergesRepeatsAndDropsZerosButNothingTiny) {
  const Mdp mdp = Mdp::from_rows(std::vector<Row>{
      {0, 0, 2, 0.25, 8}, {0, 0, 1, 0, 7}, {0, 0, 2, 0.75, 4}, {0, 0, 0, 1e-300, 1}, {1, 0, 0, 1}});
  const std::vector<Branch> branches = mdp.branches(0);
  ASSERT_EQ(branches.size(), 2);
  EXPECT_EQ(branches[0].probability, 1e-300);
  EXPECT_EQ(branches[1].probability, 1);
  EXPECT_EQ(branches[1].reward, 5);
  EXPECT_EQ(mdp.branches(1).at(0).next_state, 0);
}

TEST(Tidying, RescalesNearlyRightRowsAndOthersOnRequest) {
  const Mdp near = MdpBuilder().add(0, 0, 0, 0.499998).add(0, 0, 1, 0.499998).build();
  EXPECT_EQ(near.branches(0)[0].probability, 0.5);
  EXPECT_NEAR(near.summary().largest_correction, 4e-6, 1e-15);
  const Mdp counts = MdpBuilder().add(0, 0, 0, 30, 4).add(0, 0, 1, 10, 8).normalize().build();
  EXPECT_EQ(counts.branches(0)[0].probability, 0.75);
  EXPECT_EQ(counts.rewards()[0], 5);
}

TEST(Tidying, KeepsWhatIsLeftWhenRewardsCancel) {
  const Mdp mdp =
      MdpBuilder().add(0, 0, 0, 0.25, 1e30).add(0, 0, 1, 0.5, 3).add(0, 0, 2, 0.25, -1e30).build();
  EXPECT_EQ(mdp.rewards()[0], 1.5);
}

TEST(Tidying, DropsUnavailableActions) {
  const Mdp mdp = MdpBuilder().add(0, "fly", 0, 1, -kInf).add(0, "walk", 0, 1, 1).build();
  EXPECT_EQ(mdp.pair_actions(), Indices{1});
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(0.5), {.minimize = true}); },
                      "state 0, action fly: reward is -inf"));
  EXPECT_TRUE(refuses([] { (void)MdpBuilder().add(0, 0, 0, 1, -kInf).build(); },
                      "state 0: an infinite reward makes every action unavailable"));
}

TEST(Tidying, TakesAModelWithoutAnyAction) {
  const Mdp mdp = MdpBuilder().state("only").build();
  EXPECT_EQ(solve(mdp, Discounted(0.9)).upper, Numbers{0});
  EXPECT_EQ(evaluate(mdp, DeterministicPolicy{kNoAction}, Discounted(0.9)).upper, Numbers{0});
  EXPECT_EQ(evaluate(mdp, StochasticPolicy{}, FiniteHorizon(2)).upper, Numbers{0});
}

/// The fast pass has to notice each fault, and the slow one to name it.
void expect_faults_named(const PlainModel& model) {
  const SparseArrays good(model);
  const auto state = static_cast<StateIndex>(model.size() * 3 / 4);
  const auto pair = std::ranges::find(good.states, state) - good.states.begin() + 1;
  const std::int32_t first = good.row_starts[pair];
  const std::int32_t last = good.row_starts[pair + 1] - 1;
  const std::string place = "state " + std::to_string(state) + ", action 1: ";
  const auto with = [&](const std::function<void(SparseArrays&)>& spoil) {
    SparseArrays arrays = good;
    spoil(arrays);
    return [arrays] { Mdp::from_pairs(arrays.view(), {.threads = 3}); };
  };
  EXPECT_TRUE(refuses(with([&](auto& a) { a.probabilities[last] += 2e-5; }),
                      place + "probabilities sum to 1.00002, not 1"));
  EXPECT_TRUE(refuses(with([&](auto& a) { a.probabilities[last] = NAN; }), place + "probability"));
  EXPECT_TRUE(
      refuses(with([&](auto& a) { a.probabilities[first] = kInf; }), place + "probability"));
  EXPECT_TRUE(refuses(with([&](auto& a) {
                        a.probabilities[first] += 1;
                        a.probabilities[last] -= 1;
                      }),
                      place + "negative probability"));
  for (const std::int32_t entry : {first, first + 1, last}) {
    for (const std::int32_t next : {INT32_MIN, -1, static_cast<int>(model.size()), INT32_MAX}) {
      EXPECT_TRUE(refuses(with([&](auto& a) { a.next_states[entry] = next; }),
                          place + "next state " + std::to_string(next)));
    }
  }
  EXPECT_TRUE(refuses(with([&](auto& a) { a.rewards[pair] = NAN; }), place + "reward is NaN"));
  EXPECT_TRUE(refuses(with([&](auto& a) { a.actions[pair - 1] = 1; }), place + "it has two rows"));
  EXPECT_TRUE(refuses(with([&](auto& a) { a.actions[pair] = -1; }), "action index -1"));
  for (const std::int32_t wild : {-1, INT32_MAX}) {
    EXPECT_TRUE(refuses(with([&](auto& a) { a.row_starts[pair + 1] = wild; }), place + "its row"));
    EXPECT_TRUE(refuses(with([&](auto& a) { a.states[pair] = wild; }), "is not among the"));
  }
  EXPECT_TRUE(refuses(with([](auto& a) { a.actions.pop_back(); }), "actions for"));
  EXPECT_TRUE(refuses(with([](auto& a) { a.row_starts.pop_back(); }), "rows of transitions for"));
  EXPECT_TRUE(refuses(with([](auto& a) { a.next_states.pop_back(); }), "next states for"));
  EXPECT_TRUE(refuses(with([](auto& a) { a.rewards.pop_back(); }), "reward has"));
}

TEST(BadArrays, AreNamedInASmallModel) { expect_faults_named(random_model({4, 2, 3, 3})); }
TEST(BadArrays, AreNamedAmongRepeatedRows) { expect_faults_named(inventory(300, 8, 4)); }

TEST(Threads, NameTheFaultsOfALargeModel) { expect_faults_named(random_model({100, 30, 35, 45})); }

TEST(BadOptions, AreNamed) {
  const SparseArrays arrays(kMachine);
  const auto with = [&](const ModelOptions& options) {
    return [&, options] { Mdp::from_pairs(arrays.view(), options); };
  };
  EXPECT_TRUE(refuses(with({.state_labels = Labels::range(2)}), "2 state labels for 3 states"));
  EXPECT_TRUE(refuses(with({.action_labels = Labels::range(1)}), "action index 1 is not from 0"));
  EXPECT_TRUE(refuses(with({.terminal = {3}}), "terminal states: state 3 is not among"));
  EXPECT_TRUE(refuses(with({.start = {1, 0}}), "2 start probabilities for 3 states"));
  EXPECT_TRUE(refuses(with({.start = {2, -1, 0}}), "state 1: start probability is -1"));
  EXPECT_TRUE(refuses(with({.state_sets = {{"goal", {-1}}}}), "state set goal: state -1"));
  EXPECT_TRUE(refuses(with({.threads = -1}), "threads is -1"));
}

TEST(Labels, MustBeDistinct) {
  EXPECT_TRUE(refuses([] { Labels({Label("b"), Label("a"), Label("b")}); },
                      "label b is at both position 0 and 2"));
  EXPECT_TRUE(refuses([] { Labels({Label(3), Label(3)}); }, "label 3 is at both position 0 and 1"));
  EXPECT_EQ(Labels({Label("3"), Label(3)}).find(3), 1);
}

TEST(Cancellation, StopsABuildOnlyWhileItLives) {
  const SparseArrays arrays(kMachine);
  {
    const Cancellation scope([] { throw std::range_error("stop"); });
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    EXPECT_THROW(problems::garnet({.num_states = 100'000}), std::range_error);
  }
  EXPECT_EQ(Mdp::from_pairs(arrays.view()).num_states(), 3);
}

}  // namespace
}  // namespace bellmanite::tests

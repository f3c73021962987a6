#include "bellmanite/bellman.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "assertions.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

constexpr double kDiscount = 0.9;
/// For values of about 10.
constexpr double kRounding = 1e-13;

AssertionResult near(const std::vector<double>& found, const oracle::Values& exact, double sign) {
  if (found.size() != exact.size()) return AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < exact.size(); ++i) {
    if (sign * found[i] == exact[i] || std::abs(sign * found[i] - exact[i]) <= kRounding) continue;
    return AssertionFailure() << "entry " << i << " is " << found[i] << ", not " << sign * exact[i];
  }
  return AssertionSuccess();
}

oracle::Values all_q(const PlainModel& model, const oracle::Values& values) {
  oracle::Values q;
  for (const std::vector<Choice>& choices : model) {
    for (const Choice& choice : choices) q.push_back(oracle::q(choice, values, kDiscount));
  }
  return q;
}

void expect_naive_backup(const PlainModel& model, const std::vector<double>& rewarding_values) {
  const oracle::Values exact(rewarding_values.begin(), rewarding_values.end());
  const oracle::Values q = all_q(model, exact);
  const oracle::Values best = oracle::backup(model, exact, kDiscount);
  for (const double sign : {1.0, -1.0}) {
    const Mdp mdp = to_mdp(model, sign);
    std::vector<double> v = rewarding_values;
    for (double& value : v) value *= sign;
    for (const InstructionSet set : available_instruction_sets()) {
      SCOPED_TRACE(testing::Message() << name_of(set) << ", sign " << sign);
      const BackupOptions options{.minimize = sign < 0, .instruction_set = set};
      const std::vector<double> found_q = q_from_v(mdp, v, kDiscount, options);
      EXPECT_TRUE(near(found_q, q, sign));
      EXPECT_TRUE(near(v_from_q(mdp, found_q, options), best, sign));
      EXPECT_TRUE(near(optimality_backup(mdp, v, kDiscount, options), best, sign));
      for (const DeterministicPolicy& greedy :
           {greedy_policy(mdp, v, kDiscount, options), greedy_policy_q(mdp, found_q, options)}) {
        const oracle::Values earned =
            oracle::backup(model, oracle::weights_of(model, greedy), exact, kDiscount);
        EXPECT_TRUE(near({earned.begin(), earned.end()}, best, 1));
      }
    }
  }
}

void expect_naive_backup(const PlainModel& model) {
  expect_naive_backup(model, random_values(model.size(), 1));
}

/// Around the vector widths, the unrolling, the start of gathering and the blocks of a long sum.
std::vector<int> row_lengths() {
  std::vector<int> lengths{511, 512, 513, 545, 1023, 1025};
  for (int length = 1; length <= 73; ++length) lengths.push_back(length);
  return lengths;
}

TEST(Backup, MatchesTheNaiveOneForEveryRowLength) {
  constexpr int kStates = 1200;
  RandomStream random(1);
  PlainModel model;
  for (const int length : row_lengths()) model.push_back({random_choice(kStates, length, random)});
  model.resize(kStates);
  expect_naive_backup(model);
}

TEST(Backup, MatchesTheNaiveOneWhereNextStatesAreConsecutive) {
  constexpr int kStates = 1200;
  RandomStream random(2);
  PlainModel model;
  for (const int length : row_lengths()) {
    const Choice from_first = random_choice(length, length, random);
    Choice to_last{.reward = 1, .outcomes = {}};
    for (const auto& [next, probability] : from_first.outcomes) {
      to_last.outcomes[kStates - 1 - next] = probability;
    }
    model.push_back({from_first});
    model.push_back({to_last});
  }
  model.resize(kStates);
  expect_naive_backup(model);
}

TEST(Backup, MatchesTheNaiveOneForEveryNumberOfActions) {
  constexpr int kStates = 36;
  // The longer rows bring in action skipping.
  for (const int length : {2, 7}) {
    PlainModel model = random_model({kStates, kStates, length, length});
    for (int state = 0; state < kStates; ++state) model[state].resize(state);
    // Below 0, so that a lane past the last action would win.
    model = with_rewards(model, 1, -20);
    expect_naive_backup(model);
    expect_naive_backup(with_unavailable_actions(model));
    expect_naive_backup(model, std::vector(kStates, 3.0));
  }
}

TEST(Backup, MatchesTheNaiveOneOnRepeatedRows) {
  expect_naive_backup(with_terminal_states(corridor(400, 4, -1, 5), 17));
  for (const int demands : {3, 4, 5, 9, 33, 65}) {
    SCOPED_TRACE(demands);
    expect_naive_backup(with_unavailable_actions(inventory(131, 25, demands)));
  }
}

TEST(Backup, BreaksTiesTowardsTheFirstAction) {
  constexpr int kActions = 21;
  for (const int length : {1, 8}) {
    RandomStream random(3);
    const Choice choice = random_choice(kActions, length, random);
    PlainModel model(kActions, std::vector(kActions, choice));
    DeterministicPolicy first_of_best;
    for (int state = 0; state < kActions; ++state) {
      for (int action = 0; action < state; ++action) model[state][action].reward -= 1;
      first_of_best.push_back(state);
    }
    for (const InstructionSet set : available_instruction_sets()) {
      EXPECT_EQ(greedy_policy(to_mdp(model), random_values(kActions, 1), kDiscount,
                              {.instruction_set = set}),
                first_of_best);
    }
  }
}

TEST(Backup, FollowsDeterministicAndStochasticPolicies) {
  const PlainModel model = with_terminal_states(random_model({40, 4, 1, 9}), 7);
  const Mdp mdp = to_mdp(model);
  const std::vector<double> v = random_values(model.size(), 2);
  const oracle::Values exact(v.begin(), v.end());
  const std::vector<double> q = q_from_v(mdp, v, kDiscount);
  const auto expect_follows = [&](const Policy& policy, const oracle::Weights& weights) {
    const oracle::Values once = oracle::backup(model, weights, exact, kDiscount);
    EXPECT_TRUE(near(expectation_backup(mdp, policy, v, kDiscount), once, 1));
    EXPECT_TRUE(near(v_from_q(mdp, q, policy), once, 1));
    EXPECT_TRUE(near(expectation_backup_q(mdp, policy, q, kDiscount), all_q(model, once), 1));
  };
  const DeterministicPolicy fixed = random_policy(model, 1);
  expect_follows(fixed, oracle::weights_of(model, fixed));
  const Mixture mixture(model, 1);
  expect_follows(mixture.policy, mixture.weights);
  expect_follows(uniform_policy(mdp), oracle::Weights(model.size(), oracle::Values(4, 0.25)));
}

TEST(Backup, GivesTheResidualAndTheOperatorOnQ) {
  const PlainModel model = with_terminal_states(random_model({40, 4, 1, 9}), 7);
  const Mdp mdp = to_mdp(model);
  const std::vector<double> v = random_values(model.size(), 2);
  oracle::Values once = oracle::backup(model, {v.begin(), v.end()}, kDiscount);
  EXPECT_TRUE(near(optimality_backup_q(mdp, q_from_v(mdp, v, kDiscount), kDiscount),
                   all_q(model, once), 1));
  for (std::size_t state = 0; state < v.size(); ++state) once[state] -= v[state];
  EXPECT_TRUE(near(bellman_residual(mdp, v, kDiscount), once, 1));
}

TEST(Backup, NamesWhatIsWrongWithItsInput) {
  const Mdp mdp = to_mdp(random_model({2, 2, 1, 2}));
  using Numbers = std::vector<double>;
  const Numbers v{1, 2};
  const auto follow = [&](const Policy& policy) {
    return [&, policy] { expectation_backup(mdp, policy, v, kDiscount); };
  };
  EXPECT_TRUE(refuses([&] { q_from_v(mdp, Numbers{1}, kDiscount); }, "1 values for 2 states"));
  EXPECT_TRUE(
      refuses([&] { q_from_v(mdp, Numbers{1, kInf}, kDiscount); }, "state 1: value is inf"));
  EXPECT_TRUE(refuses([&] { q_from_v(mdp, v, 1.5); }, "the discount is 1.5"));
  EXPECT_TRUE(refuses([&] { q_from_v(mdp, v, 1, {.reward = "fuel"}); }, "no reward named 'fuel'"));
  EXPECT_TRUE(refuses([&] { v_from_q(mdp, v); }, "2 values of Q for 4 state-action pairs"));
  EXPECT_TRUE(
      refuses([&] { v_from_q(mdp, Numbers{0, 0, NAN, 0}); }, "state 1, action 0: Q is NaN"));
  EXPECT_TRUE(refuses(follow(DeterministicPolicy{0}), "1 entries for 2 states"));
  EXPECT_TRUE(refuses(follow(DeterministicPolicy{0, 2}), "state 1, action 2: the policy takes"));
  EXPECT_TRUE(refuses(follow(DeterministicPolicy{0, kNoAction}), "state 1: the policy has no"));
  EXPECT_TRUE(refuses(follow(StochasticPolicy{{1, 0, 0.5, 0.4}}), "state 1: the policy's prob"));
  EXPECT_TRUE(refuses(follow(StochasticPolicy{{2, -1, 1, 0}}), "state 0, action 1: the policy's"));
}

}  // namespace
}  // namespace bellmanite::tests

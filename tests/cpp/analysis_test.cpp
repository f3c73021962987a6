#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "base/random.hpp"
#include "bellmanite/bellmanite.hpp"

namespace bellmanite::tests {
namespace {

/// A walk on a graph with symmetric weights spends its time in proportion to each state's weight.
struct Walk {
  Walk(int size, int reach, std::uint64_t seed) : shares(size) {
    detail::RandomStream random(seed);
    for (int i = 0; i < 3 * size; ++i) {
      const int from = i % size;
      const int to = (from + 1 + (i < size ? 0 : random.below(reach))) % size;
      const double weight = 0.1 + random.uniform();
      rows.push_back({from, 0, to, weight, 1});
      rows.push_back({to, 0, from, weight, 0});
      shares[from] += weight;
      shares[to] += weight;
    }
    for (Row& row : rows) row.probability /= shares[std::get<0>(row.state.value())];
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= total;
  }

  std::vector<Row> rows;
  std::vector<double> shares;
};

double distance(const std::vector<double>& left, const std::vector<double>& right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0, std::plus(),
                               [](double a, double b) { return std::abs(a - b); });
}

TEST(Occupancy, EnclosesTheSharesOfAWalkHoweverItMixes) {
  for (const auto& [size, reach] : {std::pair(2, 1), {40, 3}, {3000, 3}, {3000, 2000}}) {
    const Walk walk(size, reach, size);
    const Mdp mdp = Mdp::from_rows(walk.rows);
    const DeterministicPolicy policy(size);
    for (const Distribution& found :
         {stationary_distribution(mdp, policy),
          occupancy(mdp, policy, Discounted(0.9999), {.start = walk.shares, .pairs = true}),
          occupancy(mdp, policy, FiniteHorizon(5), {.start = walk.shares})}) {
      EXPECT_LE(distance(found.probabilities, walk.shares), found.error_bound + 1e-13) << size;
    }
  }
}

TEST(Occupancy, AnAccuracyBeyondDoublesIsAnError) {
  const Mdp mdp = Mdp::from_rows(Walk(40, 3, 0).rows);
  EXPECT_THROW(stationary_distribution(mdp, DeterministicPolicy(40), {.atol = 1e-30}),
               DistributionError);
  EXPECT_THROW(stationary_distribution(mdp, DeterministicPolicy(39)), InputError);
  EXPECT_THROW(visited_states(mdp, DeterministicPolicy(40), Average(), {.start = {1}}), InputError);
}

TEST(Simulation, EnclosesTheValueUnderEveryCriterion) {
  const Mdp mdp = problems::delivery_robot();
  StochasticPolicy uniform;
  for (const StateIndex state : mdp.pair_states()) {
    const PairRange pairs = mdp.pairs_of(state);
    uniform.pair_probabilities.push_back(1 / static_cast<double>(pairs.end - pairs.begin));
  }
  for (const Criterion& criterion :
       std::vector<Criterion>{Discounted(0.9), FiniteHorizon(2), FiniteHorizon(0), Total{"goal"},
                              Reach{"goal", "landing"}, Reach{"goal", {}, 2}, Average()}) {
    SimulationOptions options{.episodes = 3001, .confidence = 0.9999, .trajectories = 20};
    const Simulation found = simulate(mdp, uniform, criterion, options);
    EXPECT_THAT(*evaluate(mdp, uniform, criterion).initial_value(),
                testing::AllOf(testing::Ge(found.lower), testing::Le(found.upper)));
    options.threads = 3;
    EXPECT_EQ(found.returns, simulate(mdp, uniform, criterion, options).returns);
    EXPECT_EQ(std::ssize(found.trajectories[19].states), found.lengths[19] + 1);
  }
}

TEST(DiscountSweep, BracketsTheDiscountAtWhichWaitingPays) {
  const std::vector<Row> rows{
      {"s", "now", "end", 1, 0.75}, {"s", "later", "t", 1, 0}, {"t", "now", "end", 1, 1}};
  const DiscountSweep sweep = sweep_discounts(Mdp::from_rows(rows), {0.2, 0.9});
  ASSERT_EQ(sweep.changes.size(), 1);
  EXPECT_LE(sweep.changes[0].low, 0.75);
  EXPECT_THAT(sweep.changes[0].high, testing::AllOf(testing::Ge(0.75), testing::Le(0.75001)));
}

TEST(Receipts, ListTheBestActionsAndTheirLikeliestOutcomes) {
  const Solution best = solve(problems::delivery_robot(), Discounted(0.95));
  const Receipts found = receipts(best, 0, 4, {.actions = 2, .itemised_actions = 1, .outcomes = 1});
  EXPECT_THAT(found.actions_listed, testing::ElementsAre(2, 2, 1, 0));
  EXPECT_THAT(found.outcomes_listed, testing::ElementsAre(1, 0, 1, 0, 1));
  EXPECT_DOUBLE_EQ(found.probability[0], 0.7);
  EXPECT_NEAR(found.q[0], best.values[0], 1e-5);
  EXPECT_THROW(receipts(best, 0, 5), InputError);
}

}  // namespace
}  // namespace bellmanite::tests

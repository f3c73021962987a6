#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "assertions.hpp"
#include "base/random.hpp"
#include "bellmanite/continuous.hpp"
#include "bellmanite/economic_problems.hpp"
#include "bellmanite/operations_problems.hpp"
#include "bellmanite/search.hpp"
#include "bellmanite/soft.hpp"
#include "bellmanite/solve.hpp"
#include "solvers/checkpoint/digest.hpp"

namespace bellmanite::tests {
namespace {

using namespace economics;
using detail::RandomStream;

/// Whether both converged, to bounds that overlap in every state.
AssertionResult agree(const SolutionBase& one, const SolutionBase& other) {
  if (!one.converged || !other.converged) return AssertionFailure() << "no convergence";
  for (std::size_t state = 0; state < one.values.size(); ++state) {
    if (one.lower[state] <= other.upper[state] && other.lower[state] <= one.upper[state]) continue;
    return AssertionFailure() << "state " << state << ": " << one.values[state] << " and "
                              << other.values[state];
  }
  return AssertionSuccess();
}

/// Random numbers throughout, so that the best action has no order and Q no single peak.
struct Jumble {
  explicit Jumble(std::uint64_t seed) : random(seed) {
    const Domain levels = Domain::integers(0, 1 + random.below(24));
    if (seed % 2 == 0) shock = builder.state("shock", Domain::integers(0, 1));
    level = builder.state("level", levels);
    if (seed % 2 == 1) shock = builder.state("shock", Domain::integers(0, 1));
    next = builder.choice("next", levels);
    size = levels.size();
  }

  /// A reward for every combination of the reads, of which some are forbidden unless `next` is 0.
  void add_rewards(const std::vector<Variable>& reads) {
    const auto rule = [reads, own = next, salt = random.bits()](const Point& at, Outcomes& out) {
      std::uint64_t key = salt;
      for (const Variable variable : reads) key = 31 * key + at.position(variable);
      RandomStream numbers(key);
      if (at[own] == 0 || numbers.below(5) > 0) out.add(1, 1 + numbers.uniform());
    };
    builder.stage({.reads = reads}, rule);
  }

  StructuredModel finish() {
    return builder.assign({{level, next}}).markov(shock, {0.7, 0.3, 0.4, 0.6}).build();
  }

  RandomStream random;
  StructuredBuilder builder;
  Variable shock;
  Variable level;
  Variable next;
  std::int32_t size = 0;
};

TEST(Search, FalseBeliefsStillGiveTheOptimum) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Jumble jumble(seed);
    jumble.add_rewards({jumble.shock, jumble.level, jumble.next});
    Beliefs beliefs{.concave = seed % 5 < 3};
    if (seed % 5 > 0) (seed % 3 == 0 ? beliefs.falling_in : beliefs.rising_in) = jumble.level;
    jumble.builder.search(believing(beliefs));
    const StructuredModel model = jumble.finish();
    for (const Criterion& criterion : {Criterion(Discounted(0.9)), Criterion(Average())}) {
      const SolveOptions options{.minimize = seed % 7 == 0};
      EXPECT_TRUE(
          agree(solve(model, criterion, options), solve(model.expand(), criterion, options)))
          << "seed " << seed;
    }
  }
}

TEST(Search, TrueBeliefsNeedLittleBeyondOneFullBackup) {
  constexpr std::int64_t kSize = 600;
  for (const int kind : {0, 1, 2}) {
    StructuredBuilder builder;
    const Variable x = builder.state("x", Domain::integers(1, kSize));
    const Variable next = builder.choice("next", Domain::integers(1, kSize));
    std::int64_t calls = 0;
    builder.stage({.reads = {x, next}, .storage = Storage::kMatrixFree},
                  [&](const Point& at, Outcomes& out) {
                    ++calls;
                    const double left = 25 * std::sqrt(at[x]) - at[next];
                    if (left > 0) out.add(1, std::log(left));
                  });
    builder.assign({{x, next}});
    builder.search(
        believing({.rising_in = kind > 0 ? std::optional(x) : std::nullopt, .concave = kind < 2}));
    const StructuredSolution best = solve(builder.build(), Discounted(0.95), {.threads = 1});
    EXPECT_LT(calls, 1.7 * kSize * kSize) << "kind " << kind;
    EXPECT_TRUE(agree(best, solve(best.model.expand({}, {.threads = 1}), Discounted(0.95))));
  }
}

TEST(Search, ABudgetMissesNoActionWhateverTheContinuation) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Jumble jumble(seed);
    Budget budget{.risk_aversion = 0.5 * static_cast<double>(1 + seed % 5), .weight = 2};
    // Whole numbers, for ties among the resources and the spending, and actions that leave nothing.
    for (std::int32_t i = 0; i < 2 * jumble.size; ++i) {
      budget.resources.push_back(1 + jumble.random.below(30));
    }
    budget.spending.push_back(0);
    while (std::ssize(budget.spending) < jumble.size) {
      budget.spending.push_back(budget.spending.back() + jumble.random.below(3));
    }
    add_budget(jumble.builder, budget);
    jumble.add_rewards(seed % 3 == 0 ? std::vector{jumble.level, jumble.next}
                                     : std::vector{jumble.next});
    const StructuredModel model = jumble.finish();
    for (const Criterion& criterion : {Criterion(Discounted(0.9)), Criterion(FiniteHorizon(4))}) {
      EXPECT_TRUE(agree(solve(model, criterion), solve(model.expand(), criterion))) << seed;
    }
  }
}

TEST(Search, RefusesWhatABudgetCannotProve) {
  Jumble jumble(0);
  const Budget budget{.resources = std::vector<double>(2 * jumble.size, 100)};
  EXPECT_TRUE(refuses([&] { add_budget(jumble.builder, {.resources = {1}}); }, "1 entries"));
  Budget falling = budget;
  falling.spending.resize(jumble.size);
  falling.spending[0] = 1;
  EXPECT_TRUE(refuses([&] { add_budget(jumble.builder, falling); }, "falls at action 1"));
  add_budget(jumble.builder, budget);
  EXPECT_TRUE(refuses([&] { add_budget(jumble.builder, budget); }, "first stage"));
  EXPECT_TRUE(refuses([&] { solve(jumble.finish(), Discounted(0.9), {.minimize = true}); },
                      "only be maximised"));
}

TEST(ReadyMade, AgreeWithTheirFlatExpansions) {
  using namespace problems;
  for (const StructuredModel& model :
       {inventory(
            {.lead_time = 3, .mean_demand = 1, .max_stock = 6, .max_order = 3, .max_backlog = 2}),
        machine_scheduling(), job_sequencing(), resource_allocation({.capacities = {3, 2}}),
        queue_control({.capacity = 4}), job_search({.separation = 0.1}), bus_engines(),
        stochastic_growth({.points = 30}), rbc({.points = 40}), aiyagari({.points = 30})}) {
    EXPECT_TRUE(agree(solve(model, Discounted(0.9)), solve(model.expand(), Discounted(0.9))))
        << model.variables().front().name;
  }
}

TEST(Soft, ReproducesRustsFixedPoint) {
  const Mdp buses =
      problems::bus_engines(
          {.replacement_cost = 10, .maintenance_cost = 2, .jumps = {0.2, 0.3, 0.15, 0.35}})
          .expand();
  const SoftSolution soft = solve_soft(buses, 0.9999);
  // With no cost in bin 0, keeping the engine is worth the discount times EV(0), as ruspy has it.
  EXPECT_NEAR(soft.q[0] / 0.9999, -1722.82039049, 1e-7);
  EXPECT_LE(soft.iterations, 6);
}

TEST(Continuous, BothMethodsFindTheSavingRateOfBrockAndMirman) {
  const auto power = [](double factor, double exponent) {
    return [=](auto state, auto shock, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); ++i) {
        out[i] = factor * shock[i] * std::pow(state[i], exponent);
      }
    };
  };
  SavingsProblem growth{.domain = {.shocks = tauchen(3, {0.5, 0.02, 1})},
                        .discount = 0.9,
                        .resources = power(1, 0.4),
                        .marginal_return = power(0.4, -0.6)};
  for (int i = 0; i < 100; ++i) growth.domain.grid.push_back(0.1 + 0.002 * i);
  const GridSolution quick = endogenous_grid(growth);
  const GridSolution searched = solve_continuous(growth);
  for (std::size_t point = 0; point < 300; ++point) {
    const double exact = 0.36 * growth.domain.shocks.values[point % 3] *
                         std::pow(growth.domain.grid[point / 3], 0.4);
    EXPECT_NEAR(quick.next[point], exact, 1e-9);
    EXPECT_NEAR(searched.next[point], exact, 1e-3);
  }
  EXPECT_LT(std::ranges::max(euler_errors(growth, quick.next, growth.domain.grid)), 1e-5);
}

TEST(Checkpoint, TheDigestIsPartOfTheFormat) {
  std::vector<std::int32_t> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  EXPECT_EQ(detail::Digest().add(numbers, 0.5).value, 3295687880321638651U)
      << "a new digest needs a new version";
}

TEST(Checkpoint, ResumesFlatAndStructuredSolves) {
  const std::filesystem::path path = std::filesystem::path(testing::TempDir()) /
                                     ("bellmanite-" + std::to_string(getpid()) + ".checkpoint");
  const auto check = [&](const auto& model, const Criterion& criterion) {
    SolveOptions options{.max_iterations = 2, .checkpoint = path, .checkpoint_seconds = 0};
    EXPECT_FALSE(solve(model, criterion, options).converged);
    options.max_iterations.reset();
    const auto resumed = solve(model, criterion, options);
    EXPECT_EQ(std::ranges::count(resumed.techniques, "resumed from a checkpoint"), 1);
    EXPECT_TRUE(agree(resumed, solve(model, criterion)));
    EXPECT_TRUE(refuses([&] { solve(model, Discounted(0.5), options); }, "another criterion"));
    std::filesystem::remove(path);
  };
  const StructuredModel queues = problems::queue_control({.capacity = 10});
  for (const Criterion& criterion :
       {Criterion(Discounted(0.99)), Criterion(Average()), Criterion(FiniteHorizon(6))}) {
    check(queues, criterion);
    check(queues.expand(), criterion);
  }
}

}  // namespace
}  // namespace bellmanite::tests

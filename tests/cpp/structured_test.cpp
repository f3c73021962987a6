#include "bellmanite/structured.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bellmanite/errors.hpp"
#include "bellmanite/perishable.hpp"
#include "bellmanite/solve.hpp"
#include "random_structure.hpp"
#include "structured/memory.hpp"
#include "structured/structured_operator.hpp"

namespace bellmanite::tests {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
namespace inner = detail::structured;

void expect_overlap(const SolutionBase& found, const SolutionBase& expected) {
  ASSERT_TRUE(found.converged);
  ASSERT_EQ(found.values.size(), expected.values.size());
  for (std::size_t state = 0; state < found.values.size(); ++state) {
    // The expansion has roundings of its own.
    ASSERT_LE(found.lower[state], expected.upper[state] + 1e-12) << state;
    ASSERT_GE(found.upper[state], expected.lower[state] - 1e-12) << state;
  }
}

/// One backup, and one under its policy, with random slices, against the naive Q.
void check_backup(const RandomStructure& spec, std::uint64_t seed) {
  detail::RandomStream random(seed);
  const StructuredModel model = spec.model();
  const inner::Structure& structure = model.structure();
  const std::vector<InstructionSet> sets = available_instruction_sets();
  const SolveOptions options{.threads = 2, .instruction_set = sets[seed % sets.size()]};
  detail::Context context(options);
  const auto tables = inner::tables_if_they_fit(structure, 0, context.team);
  inner::Schedule schedule = inner::make_schedule(structure, *tables);
  inner::Versions slices = structure.stages.front().before;
  std::erase_if(slices, [&](inner::Version version) {
    return random.below(4) > 0 && !(schedule.cycle && schedule.cycle->from == version);
  });
  inner::set_slices(structure, *tables, slices, schedule);
  const inner::Plan plan = inner::make_plan(structure, schedule);
  const double sign = random.below(2) == 0 ? 1 : -1;
  inner::StructuredOperator op(structure, *tables, plan, sign, 0.9, context);

  std::vector<double> values(model.num_states());
  for (double& value : values) value = 20 * random.uniform() - 10;
  std::ranges::copy(values, op.values().begin());
  op.backup();
  const std::vector<double> greedy(op.backed_up().begin(), op.backed_up().end());
  op.policy_backup();
  const StateIndex stride = 1 + model.num_states() * model.num_actions() / 150;
  for (StateIndex state = random.below(stride); state < model.num_states(); state += stride) {
    const auto q = [&](ActionIndex action) {
      return spec.q(model.state_at(state), model.action_at(action), sign, 0.9, values);
    };
    long double best = -detail::kInfinity;
    for (ActionIndex action = 0; action < model.num_actions(); ++action)
      best = std::fmax(best, q(action));
    const double allowed =
        op.facts().rounding * (std::abs(greedy[state]) + 9) + op.facts().rewards.absolute_error;
    ASSERT_LT(allowed, 1e-10);
    ASSERT_LE(std::abs(greedy[state] - best), allowed) << state;
    ASSERT_LE(std::abs(op.backed_up()[state] - best), allowed) << state;
    ASSERT_LE(best - q(op.choices()[state]), 2 * allowed) << state;
  }
}

TEST(StructuredBackup, IsWithinItsRoundingOfANaiveOneUnderAnySlices) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    check_backup(RandomStructure(seed, seed % 5 == 0 ? 9 : 4), seed);
  }
}

TEST(StructuredModel, AgreesWithItsFlatExpansion) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const RandomStructure spec(1000 + seed);
    const StructuredModel model = spec.model();
    const Mdp flat = model.expand();
    const SolveOptions options{.minimize = seed % 2 == 0, .atol = 1e-9};
    FiniteHorizon finite(4, 0.8);
    for (StateIndex state = 0; state < model.num_states(); ++state)
      finite.terminal_values.push_back(state % 3);
    for (const Criterion& criterion : std::vector<Criterion>{Discounted(0.97), finite, Average()}) {
      const Solution expected = solve(flat, criterion, options);
      const auto [least, most] = std::ranges::minmax(expected.values);
      if (std::holds_alternative<Average>(criterion) && most - least > 1e-8) {
        EXPECT_THROW(solve(model, criterion, options), StructuredAccuracyError);
        continue;
      }
      const StructuredSolution found = solve(model, criterion, options);
      expect_overlap(found, expected);
      expect_overlap(evaluate(flat, found.policy, criterion, options), found);
      expect_overlap(evaluate(model, found.policy, criterion, options), found);
      const Explanation receipt = found.explain_at(0);
      EXPECT_NEAR(receipt.actions.front().q, found.bias.empty() ? found.values[0] : found.bias[0],
                  1e-8);
    }
  }
}

TEST(StructuredModel, EveryMethodFindsTheSameValues) {
  const StructuredModel model = problems::mirjalili({.max_order = 3, .max_demand = 4});
  const Solution expected = solve(model.expand(), Discounted(0.8));
  for (const Method method :
       {Method::kValueIteration, Method::kGaussSeidel, Method::kPolicyIteration,
        Method::kModifiedPolicyIteration, Method::kInexactPolicyIteration, Method::kDirect}) {
    expect_overlap(solve(model, Discounted(0.8), {.method = method}), expected);
  }
}

TEST(StructuredModel, GivesTheSameAnswerOnAnyThreads) {
  const StructuredModel model =
      problems::de_moor({.shelf_life = 3, .lead_time = 2, .max_order = 12, .max_demand = 9});
  const StructuredSolution one = solve(model, Discounted(0.9), {.threads = 1});
  const StructuredSolution three = solve(model, Discounted(0.9), {.threads = 3});
  EXPECT_EQ(three.threads, 3);
  EXPECT_EQ(one.values, three.values);
  EXPECT_EQ(one.policy, three.policy);
}

TEST(StructuredModel, HoldsTinyAndZeroValuesToTheirOwnDigits) {
  StructuredBuilder builder;
  const Variable x = builder.state("x", Domain::integers(0, 40));
  builder.stage({.reads = {x}, .writes = {x}}, [=](const Point& at, Outcomes& out) {
    if (at[x] == 0) return out.add(1, 0, {0});
    out.add(0.1, at[x] == 1 ? 1 : 0, {at[x] - 1});
    out.add(0.9, 0, {0});
  });
  const StructuredSolution found = solve(builder.build(), Discounted(0.5));
  EXPECT_EQ(found.upper[0], 0);
  EXPECT_NEAR(found.value({40}) / (0.1 * std::pow(0.05, 39)), 1, 1e-6);
}

/// Eating a cake, whose next size is the choice.
StructuredModel cake(Search search) {
  StructuredBuilder builder;
  const Variable size = builder.state("size", Domain::integers(0, 30));
  const Variable kept = builder.choice("kept", Domain::integers(0, 30));
  builder.stage({.reads = {size, kept}}, [=](const Point& at, Outcomes& out) {
    if (at[kept] <= at[size]) out.add(1, std::sqrt(1 + at[size] - at[kept]));
  });
  return builder.assign({{size, kept}}).search(std::move(search)).build();
}

TEST(StructuredSearch, StandsInForTheBackupOnlyWhereItIsTrusted) {
  const auto by_continuation = [](const Choice& choice, std::span<ActionIndex> actions) {
    choice.parallel_for(std::ssize(actions), [&](std::int64_t state) {
      const auto q = [&](ActionIndex kept) {
        return std::sqrt(1 + state - kept) +
               choice.continuation(static_cast<StateIndex>(state))[kept];
      };
      actions[state] = 0;
      for (ActionIndex kept = 1; kept <= state; ++kept) {
        if (q(kept) > q(actions[state])) actions[state] = kept;
      }
    });
  };
  const auto eat_it_all = [](const Choice& choice, std::span<ActionIndex> actions) {
    std::array<double, 2> q{};
    choice.q(std::array{3, 3}, std::array{0, 4}, q);
    EXPECT_DOUBLE_EQ(q[0], 2 + choice.continuation(3)[0]);
    EXPECT_EQ(q[1], -detail::kInfinity);
    std::ranges::fill(actions, 0);
  };
  const StructuredSolution expected = solve(cake({}), Discounted(0.9));
  for (const Search& search : {Search{.maximize = by_continuation},
                               Search{.guess = by_continuation}, Search{.guess = eat_it_all}}) {
    const StructuredSolution found = solve(cake(search), Discounted(0.9));
    expect_overlap(found, expected);
    EXPECT_EQ(found.policy, expected.policy);
    EXPECT_THAT(found.techniques, Contains("search"));
  }
}

TEST(StructuredModel, SimulatesAndCountsEdges) {
  StructuredBuilder builder;
  const Variable x = builder.state("x", Domain::integers(0, 2));
  builder.markov(x, {0.5, 0.5, 0, 0.25, 0.25, 0.5, 0, 0.5, 0.5}).start({1});
  builder.stage({.reads = {x}}, [=](const Point& at, Outcomes& out) { out.add(1, at[x]); });
  const StructuredModel model = builder.build();
  const DeterministicPolicy policy(3);
  // The stationary distribution is (0.2, 0.4, 0.4), and a step has the state at both its ends.
  EXPECT_NEAR(simulate(model, policy, Average(), {.episodes = 30, .steps = 900}).mean, 1.2, 0.05);
  const Edges found = edges(model, policy, Average(), {.episodes = 30});
  EXPECT_NEAR(found.at_lowest[0], 0.2 + 0.4 * 0.25, 0.03);
  EXPECT_NEAR(found.at_highest[0], 0.4 + 0.4 * 0.5, 0.03);
}

TEST(StructuredBuilder, NamesWhatIsWrongWithARule) {
  const auto solve_with = [](const std::function<void(const Point&, Variable, Outcomes&)>& rule) {
    return [=] {
      StructuredBuilder builder;
      const Variable x = builder.state("x", Domain::integers(0, 2));
      builder.stage({.name = "move", .writes = {x}},
                    [=](const Point& at, Outcomes& out) { rule(at, x, out); });
      solve(builder.build(), Discounted(0.5));
    };
  };
  EXPECT_THAT(
      solve_with([](const Point& at, Variable x, Outcomes& out) { out.add(1, 0, {at[x]}); }),
      ThrowsMessage<InputError>(HasSubstr("reads x, which is not among its stage's reads")));
  EXPECT_THAT(solve_with([](const Point&, Variable, Outcomes& out) { out.add(1, 0); }),
              ThrowsMessage<InputError>(HasSubstr("stage move: each outcome needs a value")));
  EXPECT_THAT([] { StructuredBuilder().markov({}, {}); },
              ThrowsMessage<InputError>(HasSubstr("not one of this model's")));
}

}  // namespace
}  // namespace bellmanite::tests

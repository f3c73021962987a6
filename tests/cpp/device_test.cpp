// The GPU's operator, held against the oracle and the CPU.

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "assertions.hpp"
#include "backends/cpu/cpu_operator.hpp"
#include "backends/cuda/device_operator.hpp"
#include "bellmanite/perishable.hpp"
#include "bellmanite/solve.hpp"
#include "bellmanite/structured.hpp"
#include "conformance.hpp"
#include "families.hpp"
#include "oracle.hpp"
#include "random_structure.hpp"
#include "solvers/checks.hpp"
#include "structured/device_stages.hpp"
#include "structured/memory.hpp"

namespace bellmanite::tests {
namespace {

using enum Method;

/// A real GPU if one is named.
SolveOptions on_device(SolveOptions options = {}) {
  const char* name = std::getenv("BELLMANITE_TEST_DEVICE");
  options.device = name == nullptr ? "emulated" : name;
  return options;
}

TEST(Device, EveryLayoutOfLanesGivesTheOraclesBackup) {
  for (const int actions : {1, 3, 9, 70}) {
    for (const int longest : {1, 5, 12, 25, 45, 200}) {
      SCOPED_TRACE(std::to_string(actions) + " actions, rows to " + std::to_string(longest));
      const int states = std::max(longest + 1, 37);
      if (actions * longest > 1000) continue;
      const PlainModel model = with_unavailable_actions(
          with_terminal_states(random_model({states, actions, (longest + 2) / 3, longest}), 9));
      const Mdp mdp = to_mdp(model);
      const SolveOptions options = on_device();
      detail::Context context(options);
      const auto op =
          detail::make_operator(detail::equation_for(mdp.model(), {}, false, 0.9), context);
      const std::vector<double> values = random_values(states, 1);
      const oracle::Values exact = oracle::backup(model, {values.begin(), values.end()}, 0.9);
      std::ranges::copy(values, op->values().begin());

      const detail::Change change = op->draft_backup();
      std::int64_t changes = 0;
      for (int state = 0; state < states; ++state) {
        EXPECT_NEAR(op->backed_up()[state], exact[state], 1e-13);
        if (model[state].empty()) continue;
        const Choice& chosen = model[state].at(op->choices()[state]);
        EXPECT_NEAR(oracle::q(chosen, {values.begin(), values.end()}, 0.9), exact[state], 1e-13);
        changes += static_cast<std::int64_t>(op->choices()[state] != 0);
      }
      EXPECT_EQ(change.policy_changes, changes);
      EXPECT_EQ(change.before_low, std::ranges::min(values));
      EXPECT_EQ(change.after_high, std::ranges::max(op->backed_up()));

      op->accept();
      op->add(0);
      op->draft_backup();
      const std::vector<double> greedy(op->backed_up().begin(), op->backed_up().end());
      op->policy_backup();
      for (int state = 0; state < states; ++state) {
        EXPECT_NEAR(op->backed_up()[state], greedy[state], 1e-13);
      }
    }
  }
}

TEST(Device, TiesGoToTheFirstAction) {
  PlainModel model(3, std::vector<Choice>(40, {1, {{0, 0.5}, {2, 0.5}}}));
  model[1][17].reward = model[1][22].reward = model[1][38].reward = 2;
  const Solution found = solve(to_mdp(model), Discounted(0.5), on_device({.trace = true}));
  EXPECT_EQ(found.trace[0].policy, (DeterministicPolicy{0, 17, 0}));
}

TEST(Device, SolvesDiscountedModelsByEveryMethod) {
  for (const Case& problem : cases()) {
    bool minimize = false;
    for (const Method method : {kAuto, kPolicyIteration, kDirect, kValueIteration, kGaussSeidel,
                                kModifiedPolicyIteration}) {
      if (method != kAuto && method != kPolicyIteration && problem.discount > 0.96) continue;
      SCOPED_TRACE(problem.name + " by " + std::string(name_of(method)));
      minimize = !minimize;
      const Solution found =
          solve(to_mdp(problem.model, minimize ? -1 : 1), Discounted(problem.discount),
                on_device({.minimize = minimize, .method = method}));
      expect_optimal(problem, found);
      EXPECT_TRUE(used(found, "confirmation on the cpu"));
    }
  }
}

TEST(Device, EvaluatesOnTheDeviceUnlessTheChainIsStiff) {
  const Solution quick = solve(to_mdp(random_walk(400)), Discounted(0.95), on_device());
  EXPECT_TRUE(used(quick, "bicgstab"));
  EXPECT_FALSE(used(quick, "evaluation on the cpu"));
  const Solution grid = solve(to_mdp(corridor(30, 30, -1, 0)), Discounted(0.999), on_device());
  EXPECT_FALSE(used(grid, "marching"));
  EXPECT_LT(grid.iterations, 10);
  const Solution stiff = solve(to_mdp(random_walk(3000)), Discounted(0.999999), on_device());
  EXPECT_TRUE(used(stiff, "evaluation on the cpu"));
}

TEST(Device, AgreesWithTheCpuOnEveryCriterion) {
  const PlainModel plain = random_model({1500, 5, 8, 12});
  const Mdp endless = to_mdp(plain);
  const Mdp ending = to_mdp(with_terminal_states(plain, 20));
  const std::vector<std::pair<Mdp, Criterion>> questions{
      {endless, FiniteHorizon(6, 0.9)},
      {endless, Average()},
      {to_mdp(with_rewards(with_terminal_states(plain, 20), -1, 0)), Total()},
      {ending, Reach{std::vector<StateIndex>{10, 30, 50}}},
      {ending, Reach{.target = std::vector<StateIndex>{10}, .within = 4}}};
  for (const auto& [mdp, criterion] : questions) {
    SCOPED_TRACE(criterion.index());
    const Solution found = solve(mdp, criterion, on_device());
    EXPECT_TRUE(agree(found, solve(mdp, criterion)));
    EXPECT_TRUE(used(found, "confirmation on the cpu"));
  }
  const Mixture mixture(plain, 6);
  EXPECT_TRUE(agree(evaluate(endless, mixture.policy, Discounted(0.9), on_device()),
                    evaluate(endless, mixture.policy, Discounted(0.9))));
}

TEST(Device, AWrongBackupIsCaught) {
  const Mdp right = to_mdp(random_model({50, 2, 2, 4}));
  const Mdp wrong = to_mdp(with_rewards(random_model({50, 2, 2, 4}), 1, 1e-10));
  const SolveOptions options = on_device();
  detail::Context context(options);
  const auto op = cuda::make_device_operator(
      detail::make_cpu_operator(detail::equation_for(right.model(), {}, false, 0.9), context),
      cuda::upload_flat_model(detail::equation_for(wrong.model(), {}, false, 0.9), context),
      context);
  std::ranges::fill(op->values(), 1);
  EXPECT_THROW(op->backup(), std::runtime_error);
}

TEST(Device, AModelThatDoesNotFitIsRefusedWithTheSizes) {
  const Mdp mdp = to_mdp(random_model({200, 5, 4, 4}));
  const auto equation = detail::equation_for(mdp.model(), {}, false, 0.99);
  const SolveOptions options;
  detail::Context context(options);
  context.device = cuda::open_emulated_device(80'000);
  EXPECT_TRUE(refuses([&] { detail::make_operator(equation, context); },
                      "200 states and 4000 transitions needs 8.4e-05 GB on emulated, which has"));
  // What it asks for is enough.
  context.device = cuda::open_emulated_device(84'100);
  const auto op = detail::make_operator(equation, context);
  std::ranges::fill(op->values(), 0);
  op->draft_backup();
  EXPECT_NO_THROW(op->evaluate({}));
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(0.9), {.device = "gpu"}); }, "unknown device"));
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(0.9), {.device = "cuda:9999"}); }, "cuda"));
}

TEST(Device, StructuredBackupsMatchANaiveOneUnderAnySlices) {
  namespace inner = detail::structured;
  int checked = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const RandomStructure spec(seed, seed % 5 == 0 ? 9 : 4);
    const StructuredModel model = spec.model();
    const inner::Structure& structure = model.structure();
    const SolveOptions options = on_device();
    detail::Context context(options);
    const auto tables = inner::tables_if_they_fit(structure, 0, context.team);
    if (!std::ranges::all_of(tables->stages, &inner::StageTable::is_stored)) {
      EXPECT_TRUE(refuses([&] { solve(model, Discounted(0.9), options); }, "is matrix-free"));
      continue;
    }
    ++checked;
    RandomStream random(seed);
    inner::Schedule schedule = inner::make_schedule(structure, *tables);
    inner::Versions slices = structure.stages.front().before;
    std::erase_if(slices, [&](inner::Version version) {
      return random.below(4) > 0 && !(schedule.cycle && schedule.cycle->from == version);
    });
    inner::set_slices(structure, *tables, slices, schedule);
    const inner::Plan plan = inner::make_plan(structure, schedule);
    const double sign = seed % 2 == 0 ? 1 : -1;
    const auto op = inner::on_device(
        std::make_unique<inner::StructuredOperator>(structure, *tables, plan, sign, 0.9, context),
        structure, *tables, plan, context);

    const std::vector<double> values = random_values(model.num_states(), seed);
    std::ranges::copy(values, op->values().begin());
    op->draft_backup();
    const std::vector<double> greedy(op->backed_up().begin(), op->backed_up().end());
    op->policy_backup();
    const StateIndex stride = 1 + model.num_states() * model.num_actions() / 100;
    for (StateIndex state = random.below(stride); state < model.num_states(); state += stride) {
      const auto q = [&](ActionIndex action) {
        return spec.q(model.state_at(state), model.action_at(action), sign, 0.9, values);
      };
      long double best = -kInf;
      for (ActionIndex action = 0; action < model.num_actions(); ++action) {
        best = std::fmax(best, q(action));
      }
      ASSERT_NEAR(greedy[state], best, 1e-12) << state;
      ASSERT_NEAR(op->backed_up()[state], best, 1e-12) << state;
      ASSERT_NEAR(q(op->choices()[state]), best, 1e-12) << state;
    }
    // The CPU looks at every state.
    EXPECT_NO_THROW(op->backup());
  }
  EXPECT_GT(checked, 40);
}

TEST(Device, StructuredModelsAgreeWithTheCpu) {
  for (const StructuredModel& model :
       {problems::mirjalili({.max_order = 3, .max_demand = 4}),
        problems::de_moor({.shelf_life = 2, .lead_time = 2, .max_order = 5, .max_demand = 7})}) {
    for (const Criterion& criterion :
         std::vector<Criterion>{Discounted(0.95), FiniteHorizon(3), Average()}) {
      SCOPED_TRACE(criterion.index());
      const StructuredSolution found = solve(model, criterion, on_device());
      EXPECT_TRUE(agree(found, solve(model, criterion)));
      EXPECT_TRUE(agree(found, evaluate(model, found.policy, criterion, on_device())));
      EXPECT_EQ(std::ranges::count(found.techniques, "confirmation on the cpu"), 1);
    }
  }
}

}  // namespace
}  // namespace bellmanite::tests

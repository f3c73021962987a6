// The GPU's operator and the distributed one, held against the oracle and the CPU.

#include <gtest/gtest.h>

#include <barrier>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "assertions.hpp"
#include "backends/cpu/cpu_operator.hpp"
#include "backends/cuda/device_operator.hpp"
#include "bellmanite/distributed.hpp"
#include "bellmanite/perishable.hpp"
#include "bellmanite/solve.hpp"
#include "bellmanite/structured.hpp"
#include "families.hpp"
#include "oracle.hpp"
#include "random_structure.hpp"
#include "solvers/checks.hpp"
#include "structured/device_stages.hpp"
#include "structured/memory.hpp"

namespace bellmanite::tests {
namespace {

using enum Method;

struct Case {
  std::string name;
  PlainModel model;
  double discount;
};

std::vector<Case> cases() {
  return {{"random", random_model({150, 5, 1, 9}), 0.95},
          {"long rows", random_model({90, 3, 60, 90}), 0.9},
          {"both signs", with_rewards(random_model({70, 3, 2, 4}), 1, -0.75), 0.9},
          {"holes", with_unavailable_actions(with_terminal_states(random_model({99, 4, 2, 6}), 7)),
           0.9},
          {"shapes", inventory(300, 12, 6), 0.98},
          {"diffusion", random_walk(400), 0.9999},
          {"drift", replacement(500), 0.999},
          {"far goal", corridor(90, 3, -1, 0), 0.999},
          {"tiny values", corridor(120, 2, 0, 1), 0.7}};
}

void expect_optimal(const Case& problem, const Solution& solution) {
  EXPECT_TRUE(
      encloses(solution, oracle::optimum(problem.model, problem.discount, solution.policy)));
  const oracle::Weights weights = oracle::weights_of(problem.model, solution.policy);
  EXPECT_TRUE(encloses(solution, oracle::evaluate(problem.model, weights, problem.discount)));
  EXPECT_TRUE(is_accurate(solution));
}

/// Both have true bounds, so these must meet.
AssertionResult agree(const SolutionBase& left, const SolutionBase& right) {
  if (!left.converged || !right.converged) return AssertionFailure() << "one has not converged";
  for (std::size_t state = 0; state < left.values.size(); ++state) {
    if (left.lower[state] <= right.upper.at(state) && right.lower[state] <= left.upper[state])
      continue;
    return AssertionFailure() << "state " << state << ": " << left.values[state] << " against "
                              << right.values[state];
  }
  return AssertionSuccess();
}

// ---- On a device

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

// ---- Across ranks

/// Ranks as threads. Messages arrive only at the end of an exchange, as late as they may.
class ThreadCommunicator final : public Communicator {
 public:
  struct Board {
    explicit Board(int ranks) : barrier(ranks), gathered(ranks), sends(ranks) {}
    std::barrier<> barrier;
    std::vector<std::span<const std::byte>> gathered;
    std::vector<std::span<const Message>> sends;
  };

  ThreadCommunicator(Board& board, int rank) : board_(board), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(board_.sends.size()); }
  [[nodiscard]] int ranks_on_machine() const override { return size(); }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    board_.gathered[rank_] = own;
    board_.barrier.arrive_and_wait();
    for (int peer = 0; peer < size(); ++peer) {
      EXPECT_EQ(board_.gathered[peer].size(), own.size());
      std::ranges::copy(board_.gathered[peer], all.subspan(peer * own.size()).begin());
    }
    board_.barrier.arrive_and_wait();
  }

  void start_exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    board_.sends[rank_] = sends;
    receives_ = receives;
  }

  void finish_exchange() override {
    board_.barrier.arrive_and_wait();
    for (const auto& [peer, numbers] : receives_) {
      const auto sent = std::ranges::find(board_.sends[peer], rank_, &Message::peer);
      EXPECT_EQ(sent->numbers.size(), numbers.size());
      std::ranges::copy(sent->numbers, numbers.begin());
    }
    board_.barrier.arrive_and_wait();
  }

 private:
  Board& board_;
  int rank_;
  std::span<const Message> receives_;
};

using Rank = std::shared_ptr<Communicator>;

void on_ranks(int ranks, const std::function<void(const Rank&)>& work) {
  ThreadCommunicator::Board board(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back(work, std::make_shared<ThreadCommunicator>(board, rank));
  }
}

Solution solve_on(int ranks, const Mdp& mdp, const Criterion& criterion,
                  const SolveOptions& options = {}, const Policy* policy = nullptr) {
  std::vector<std::optional<Solution>> found(ranks);
  on_ranks(ranks, [&](const Rank& rank) {
    found[rank->rank()] = policy != nullptr ? evaluate(mdp, *policy, criterion, options, rank)
                                            : solve(mdp, criterion, options, rank);
  });
  for (const auto& other : found) {
    EXPECT_EQ(other->values, found[0]->values);
    EXPECT_EQ(other->error_bound, found[0]->error_bound);
  }
  return *found[0];
}

DistributedMdp share(const PlainModel& model, const Rank& rank) {
  return DistributedMdp::from_function(rank, std::ssize(model), [&](StateIndex state, auto& moves) {
    for (ActionIndex action = 0; action < std::ssize(model[state]); ++action) {
      for (const auto& [next, probability] : model[state][action].outcomes) {
        moves.push_back({action, next, probability, model[state][action].reward});
      }
    }
  });
}

TEST(Ranks, SolveDiscountedModelsByEveryMethod) {
  for (const Case& problem : cases()) {
    const Mdp mdp = to_mdp(problem.model);
    for (const int ranks : {1, 2, 3, 4}) {
      SCOPED_TRACE(problem.name + " on " + std::to_string(ranks));
      expect_optimal(problem, solve_on(ranks, mdp, Discounted(problem.discount)));
    }
    if (problem.discount > 0.96) continue;
    for (const Method method :
         {kPolicyIteration, kValueIteration, kGaussSeidel, kModifiedPolicyIteration}) {
      SCOPED_TRACE(problem.name + " by " + std::string(name_of(method)));
      expect_optimal(problem, solve_on(2, to_mdp(problem.model, -1), Discounted(problem.discount),
                                       {.minimize = true, .method = method}));
    }
  }
}

TEST(Ranks, OverlapOnlyWhereMostStatesNeedNoOthers) {
  EXPECT_TRUE(
      used(solve_on(3, to_mdp(random_walk(400)), Discounted(0.9)), "overlapped halo exchange"));
  EXPECT_TRUE(
      used(solve_on(3, to_mdp(random_model({99, 2, 5, 5})), Discounted(0.9)), "halo exchange"));
  on_ranks(3, [](const Rank& rank) {
    const DistributedMdp part = share(random_walk(400), rank);
    EXPECT_EQ(part.num_ghosts(), rank->rank() == 1 ? 2 : 1);
    EXPECT_EQ(part.summary().pairs, 1200);
  });
}

TEST(Ranks, SweepInSinglePrecisionAsOneProcessDoes) {
  PlainModel banded(1000);
  RandomStream random(7);
  for (int state = 0; state < 1000; ++state) {
    for (int action = 0; action < 3; ++action) {
      const Choice near = random_choice(15, 6, random);
      Choice& choice = banded[state].emplace_back(Choice{near.reward, {}});
      for (const auto& [step, probability] : near.outcomes) {
        choice.outcomes[std::clamp(state - 7, 0, 985) + step] = probability;
      }
    }
  }
  // Every iterate is the same but for rounding, so no row at the rim is stale.
  const SolveOptions options{.max_iterations = 3, .trace = true};
  const Solution alone = solve(to_mdp(banded), Discounted(0.95), options);
  const Solution together = solve_on(3, to_mdp(banded), Discounted(0.95), options);
  EXPECT_TRUE(used(together, "single precision"));
  for (int state = 0; state < 1000; ++state) {
    EXPECT_NEAR(together.trace[2].values[state], alone.trace[2].values[state], 1e-4);
  }
}

TEST(Ranks, AgreeWithOneProcessOnHorizonsAveragesAndPolicies) {
  for (const PlainModel& plain : {random_model({130, 3, 2, 5}), inventory(200, 12, 6)}) {
    const Mdp mdp = to_mdp(plain);
    FiniteHorizon horizon(7, 0.9);
    horizon.terminal_values = random_values(plain.size(), 3);
    const Policy fixed = random_policy(plain, 5);
    const Policy mixed = Mixture(plain, 6).policy;
    for (const Criterion& criterion : std::vector<Criterion>{horizon, Average(), Discounted(0.9)}) {
      SCOPED_TRACE(criterion.index());
      const Solution alone = solve(mdp, criterion);
      const Solution together = solve_on(3, mdp, criterion);
      EXPECT_TRUE(agree(together, alone));
      EXPECT_TRUE(agree(evaluate(mdp, together.policy, criterion), alone));
      ASSERT_EQ(together.bias.size(), alone.bias.size());
      for (std::size_t state = 0; state < alone.bias.size(); ++state) {
        EXPECT_NEAR(together.bias[state], alone.bias[state], 1e-3);
      }
      EXPECT_TRUE(agree(solve_on(4, mdp, criterion, {}, &mixed), evaluate(mdp, mixed, criterion)));
      if (std::holds_alternative<Average>(criterion)) continue;
      EXPECT_TRUE(agree(solve_on(2, mdp, criterion, {}, &fixed), evaluate(mdp, fixed, criterion)));
    }
  }
}

TEST(Ranks, ARankMayHaveOnlyTerminalStates) {
  const Case problem{"", {{{1, {{1, 0.5}, {3, 0.5}}}}, {{2, {{0, 0.5}, {2, 0.5}}}}, {}, {}}, 0.9};
  for (const int ranks : {2, 4}) {
    expect_optimal(problem, solve_on(ranks, to_mdp(problem.model), Discounted(0.9)));
  }
}

TEST(Ranks, LimitsGiveTrueBounds) {
  const PlainModel model = random_walk(300);
  const Solution best = solve(to_mdp(model), Discounted(0.999));
  const oracle::Values exact = oracle::optimum(model, 0.999, best.policy);
  for (const SolveOptions& options : {SolveOptions{.max_iterations = 2}, {.time_limit = 0}}) {
    const Solution stopped = solve_on(3, to_mdp(model), Discounted(0.999), options);
    EXPECT_FALSE(stopped.converged);
    EXPECT_TRUE(encloses(stopped, exact));
  }
}

TEST(Ranks, BadInputOnOneEndsAllWithItsMessage) {
  PlainModel bad_sum = random_walk(30);
  bad_sum[25][1].outcomes.begin()->second += 0.25;
  PlainModel bad_next = random_walk(30);
  bad_next[12][2].outcomes = {{30, 1.0}};
  on_ranks(3, [&](const Rank& rank) {
    EXPECT_TRUE(refuses([&] { share(bad_sum, rank); }, "state 25, action 1: probabilities sum"));
    EXPECT_TRUE(refuses([&] { share(bad_next, rank); }, "state 12, action 2: next state 30 is"));
    EXPECT_TRUE(refuses([&] { share(PlainModel(2), rank); }, "too few for 3 ranks"));

    const DistributedMdp part = share(random_walk(30), rank);
    const bool odd = rank->rank() == 1;
    SolveOptions warm{.initial_values = std::vector<double>(10, odd ? kInf : 0)};
    EXPECT_TRUE(refuses([&] { solve(part, Discounted(0.9), warm); }, "state 10: initial value"));
    EXPECT_TRUE(refuses([&] { solve(part, Discounted(odd ? 0.8 : 0.9)); }, "rank 1 has another"));
    const Mdp own = to_mdp(random_model({30, 2, 2, 2}, odd ? 1 : 2));
    EXPECT_TRUE(refuses([&] { solve(own, Discounted(0.9), {}, rank); }, "has another model"));
    EXPECT_TRUE(refuses([&] { solve(part, Total()); }, "Total cannot be solved across ranks"));
    EXPECT_TRUE(refuses([&] { solve(part, Reach{"goal"}); }, "Reach cannot"));
    EXPECT_TRUE(solve(part, Discounted(0.9)).converged) << "the ranks are still in step";
  });
}

TEST(Ranks, CancellingOneEndsAll) {
  on_ranks(2, [](const Rank& rank) {
    SolveOptions options{.method = kValueIteration};
    if (rank->rank() == 1)
      options.progress = [](const Progress&) { throw std::logic_error("stop"); };
    try {
      solve(share(random_walk(300), rank), Discounted(1 - 1e-9), options);
      ADD_FAILURE() << "it was not cancelled";
    } catch (const std::exception& error) {
      EXPECT_STREQ(error.what(), rank->rank() == 1 ? "stop" : "rank 1: stop");
    }
  });
}

TEST(Ranks, AnAverageThatDiffersByStateIsLoud) {
  const Mdp apart = to_mdp({{{1, {{0, 1.0}}}}, {{2, {{1, 1.0}}}}});
  on_ranks(
      2, [&](const Rank& rank) { EXPECT_THROW(solve(apart, Average(), {}, rank), AccuracyError); });
}

TEST(Ranks, ResumeFromFilesOfDifferentSteps) {
  const std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / "ranks_resume";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  const Mdp mdp = to_mdp(inventory(120, 8, 5));
  for (const Criterion& criterion :
       std::vector<Criterion>{FiniteHorizon(12, 0.5), Discounted(0.95), Average()}) {
    const std::string early = folder / ("early" + std::to_string(criterion.index()));
    const std::string late = early + "late";
    solve_on(2, mdp, criterion,
             {.max_iterations = 3, .checkpoint = early, .checkpoint_seconds = 0});
    solve_on(2, mdp, criterion, {.max_iterations = 5, .checkpoint = late, .checkpoint_seconds = 0});
    // As if the job had been killed between two ranks' saves.
    std::filesystem::rename(late + ".1-of-2", early + ".1-of-2");
    const Solution resumed = solve_on(2, mdp, criterion, {.checkpoint = early});
    EXPECT_TRUE(used(resumed, "resumed from a checkpoint"));
    EXPECT_TRUE(agree(resumed, solve(mdp, criterion)));
    if (std::holds_alternative<FiniteHorizon>(criterion)) {
      EXPECT_EQ(resumed.iterations, 9);
    }
    // And before one rank's first.
    EXPECT_TRUE(agree(solve_on(2, mdp, criterion, {.checkpoint = late}), resumed));
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace bellmanite::tests

// What goes on around a solve: limits, cancelling, missed accuracy, shared memory and threads.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "assertions.hpp"
#include "backends/cpu/linear/fill_order.hpp"
#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "base/team.hpp"
#include "bellmanite/bellman.hpp"
#include "bellmanite/solve.hpp"
#include "families.hpp"
#include "model/policy_model.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

using detail::Team;

oracle::Values optimum(const PlainModel& model, double discount) {
  return oracle::optimum(model, discount, random_policy(model, 1));
}

/// Plain iteration needs about 10^10 steps here.
const PlainModel kSeesaw{{{3, {{1, 1.0}}}}, {{1, {{0, 1.0}}}}};
constexpr double kAlmostOne = 1 - 1e-9;

TEST(Limits, ReturnQuietlyWithTrueBounds) {
  const Mdp mdp = to_mdp(kSeesaw);
  for (SolveOptions options : {SolveOptions{.max_iterations = 7}, SolveOptions{.time_limit = 0},
                               SolveOptions{.time_limit = 0.01}}) {
    options.method = Method::kValueIteration;
    const Solution solution = solve(mdp, Discounted(kAlmostOne), options);
    EXPECT_FALSE(solution.converged);
    EXPECT_EQ(solution.iterations, options.max_iterations.value_or(solution.iterations));
    EXPECT_TRUE(encloses(solution, optimum(kSeesaw, kAlmostOne)));
  }
}

TEST(Limits, InterruptLocalBoundsWithoutSpoilingThem) {
  const PlainModel model = corridor(100, 2, 0, 1);
  const Mdp mdp = to_mdp(model);
  const oracle::Values truth = optimum(model, 0.7);
  const std::int64_t needed = solve(mdp, Discounted(0.7)).iterations;
  for (std::int64_t limit = 1; limit < needed; ++limit) {
    const Solution solution = solve(mdp, Discounted(0.7), {.max_iterations = limit});
    EXPECT_EQ(solution.iterations, limit);
    EXPECT_TRUE(encloses(solution, truth)) << limit;
  }
}

TEST(Limits, EndTheSweepsOfModifiedPolicyIteration) {
  const Solution solution = solve(to_mdp(kSeesaw), Discounted(kAlmostOne),
                                  {.method = Method::kModifiedPolicyIteration,
                                   .time_limit = 0.01,
                                   .evaluation_sweeps = INT32_MAX});
  EXPECT_TRUE(encloses(solution, optimum(kSeesaw, kAlmostOne)));
  EXPECT_GT(solution.error_bound, 5e8) << "all the sweeps were taken";
}

TEST(LargeOrdering, IsLeftBehindAtTheTimeLimit) {
  const Mdp mdp = to_mdp(random_model({50'000, 1, 8, 8}));
  const SolveOptions options{.time_limit = 0};
  detail::Monitor monitor(options);
  EXPECT_TRUE(detail::fill_order(mdp.model().transitions, monitor).empty());
}

struct Cancelled : std::exception {
  explicit Cancelled(const Progress& last) : progress(last) {}
  Progress progress;
};

void cancel(const Progress& progress) { throw Cancelled(progress); }

TEST(Cancelling, ThrowsWhatTheCallbackThrew) {
  try {
    solve(to_mdp(kSeesaw), Discounted(kAlmostOne),
          {.method = Method::kValueIteration, .progress = cancel});
    FAIL() << "it was not cancelled";
  } catch (const Cancelled& cancelled) {
    EXPECT_GT(cancelled.progress.error_bound, cancelled.progress.target);
  }
}

TEST(Cancelling, ReachesTheSweepsOfModifiedPolicyIteration) {
  try {
    solve(to_mdp(kSeesaw), Discounted(kAlmostOne),
          {.method = Method::kModifiedPolicyIteration,
           .evaluation_sweeps = INT32_MAX,
           .progress = cancel});
    FAIL() << "it was not cancelled";
  } catch (const Cancelled& cancelled) {
    EXPECT_LE(cancelled.progress.iterations, 1);
  }
}

TEST(Cancelling, ReachesTheWorkBeforeTheFirstIteration) {
  const SolveOptions options{.progress = cancel};
  detail::Monitor monitor(options);
  while (monitor.seconds() < 0.11) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  detail::Team filler(1, &monitor);
  EXPECT_THROW(detail::result_vector<double>(100, &filler), Cancelled);

  PlainModel model = random_model({1100, 1, 1, 1});
  RandomStream random(1);
  model[0][0] = random_choice(1100, 1100, random);
  const Mdp mdp = to_mdp(model);
  StochasticPolicy policy = uniform_policy(mdp);
  // Getting as far as the last state would be an InputError.
  policy.pair_probabilities.back() = 0;
  const Policy checked = policy;
  Team team(1, &monitor);
  EXPECT_THROW(detail::follow(mdp.model(), {mdp.model(), checked}, mdp.rewards(), {}, team),
               Cancelled);
}

TEST(Threads, AreCancelledFromTheCallingOne) {
  const std::thread::id caller = std::this_thread::get_id();
  const SolveOptions options{
      .method = Method::kValueIteration, .threads = 4, .progress = [&](const Progress& progress) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        cancel(progress);
      }};
  EXPECT_THROW(solve(to_mdp(random_walk(12'000)), Discounted(kAlmostOne), options), Cancelled);
}

TEST(Threads, MaySolveOneModelAtOnce) {
  const Mdp mdp = to_mdp(inventory(1200, 12, 8));
  const Solution alone = solve(mdp, Discounted(0.9), {.threads = 1});
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread(
        [&] { EXPECT_TRUE(identical(solve(mdp, Discounted(0.9), {.threads = 2}), alone)); });
  }
}

TEST(MissedAccuracy, IsAnErrorThatCarriesTrueBounds) {
  const PlainModel model = random_model({30, 3, 2, 6});
  for (const Method method : {Method::kAuto, Method::kValueIteration, Method::kDirect}) {
    try {
      solve(to_mdp(model), Discounted(0.9), {.atol = 1e-30, .method = method});
      ADD_FAILURE() << name_of(method) << " claims 30 decimals";
    } catch (const AccuracyError& error) {
      EXPECT_NE(std::string(error.what()).find("1e-30 was asked for"), std::string::npos);
      EXPECT_FALSE(error.solution().converged);
      EXPECT_LT(error.solution().error_bound, 1e-12);
      EXPECT_TRUE(encloses(error.solution(), optimum(model, 0.9)));
    }
  }
  EXPECT_THROW(solve(to_mdp(model), FiniteHorizon(5), {.rtol = 0}), AccuracyError);
}

TEST(Overflow, IsRefusedEvenUnderALimit) {
  const Mdp mdp = to_mdp({{{1e304, {{0, 1.0}}}}});
  for (const Criterion& criterion : {Criterion(Discounted(0.999999)), {FiniteHorizon(100'000)}}) {
    EXPECT_TRUE(refuses([&] { solve(mdp, criterion); }, "scale the rewards down"));
    EXPECT_TRUE(
        refuses([&] { solve(mdp, criterion, {.max_iterations = 1}); }, "scale the rewards"));
  }
}

TEST(BadOptions, OfASolveAreNamed) {
  const Mdp mdp = to_mdp(kSeesaw);
  const auto with = [&](const SolveOptions& options) {
    return [&, options] { solve(mdp, Discounted(0.9), options); };
  };
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted::by_pair({0.5})); }, "1 discounts for"));
  EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(NAN)); }, "the discount is nan"));
  EXPECT_TRUE(refuses(with({.rtol = -1}), "rtol is -1"));
  EXPECT_TRUE(refuses(with({.method = Method::kBackwardInduction}), "needs a finite horizon"));
  EXPECT_TRUE(refuses(with({.max_iterations = 0}), "max_iterations is 0"));
  EXPECT_TRUE(refuses(with({.time_limit = -1}), "time_limit is -1"));
  EXPECT_TRUE(refuses(with({.initial_values = {1}}), "1 initial values for 2 states"));
  EXPECT_TRUE(refuses(with({.initial_policy = {0, 1}}), "state 1, action 1"));
  EXPECT_TRUE(refuses([] { parse_method("guess"); }, "unknown method 'guess'"));
}

/// A model that reads arrays which the test can still write to.
struct Shared {
  explicit Shared(const PlainModel& model)
      : arrays(std::make_shared<SparseArrays>(model)), mdp([&] {
          PairArrays pairs = arrays->view();
          pairs.owner = arrays;
          return Mdp::from_pairs(pairs);
        }()) {}

  std::shared_ptr<SparseArrays> arrays;
  Mdp mdp;
};

constexpr std::string_view kChanged = "has been changed since the model was made";

// Short rows are copied for a policy. Long ones are read in place, and confirmed only if read.
const RandomShape kShortRows{1120, 24, 20, 20};
const RandomShape kLongRows{400, 11, 128, 132};

TEST(SharedArrays, GiveTheAnswerOfACopyAndOutliveTheirOwner) {
  const PlainModel model = random_model(kShortRows);
  const Mdp mdp = Shared(model).mdp;
  const Mdp copy = to_mdp(model);
  EXPECT_TRUE(mdp.summary().shares_arrays);
  EXPECT_FALSE(copy.summary().shares_arrays);
  EXPECT_TRUE(identical(solve(mdp, Discounted(0.9)), solve(copy, Discounted(0.9))));
}

TEST(SharedArrays, AreCopiedWhenSmall) {
  const Shared shared(kSeesaw);
  shared.arrays->probabilities[0] = NAN;
  EXPECT_EQ(shared.mdp.branches(0)[0].probability, 1);
}

TEST(SharedArrays, ShowTheSmallestChangeAtEitherEnd) {
  const Shared shared(random_model(kShortRows));
  const std::vector<double> v(kShortRows.states);
  for (const PairIndex pair : {PairIndex{0}, shared.mdp.num_pairs() - 1}) {
    std::vector<double>& probabilities = shared.arrays->probabilities;
    double& entry = pair == 0 ? probabilities.front() : probabilities.back();
    const double original = std::exchange(entry, std::nextafter(entry, 1));
    EXPECT_TRUE(refuses([&] { solve(shared.mdp, Discounted(0.9)); }, kChanged));
    EXPECT_TRUE(refuses([&] { q_from_v(shared.mdp, v, 0.9); }, kChanged));
    EXPECT_TRUE(refuses([&] { (void)shared.mdp.branches(pair); }, kChanged));
    EXPECT_TRUE(refuses([&] { (void)shared.mdp.to_arrays(); }, kChanged));
    entry = original;
  }
  EXPECT_TRUE(solve(shared.mdp, Discounted(0.9)).converged);
}

TEST(SharedArrays, ThatAreRuinedLeadToAnErrorAndNoCrash) {
  for (const RandomShape& shape : {kShortRows, kLongRows}) {
    const PlainModel model = with_terminal_states(random_model(shape), 100);
    const Shared shared(model);
    const Mdp& mdp = shared.mdp;
    ASSERT_TRUE(mdp.summary().shares_arrays);
    const SparseArrays original = *shared.arrays;
    for (const auto& [probability, next] :
         {std::pair<double, int>{NAN, 0}, {-3, INT32_MAX}, {0.3, -7}, {0, INT32_MIN}}) {
      for (std::size_t entry = 0; entry < original.probabilities.size(); entry += 17) {
        shared.arrays->probabilities[entry] = probability;
        shared.arrays->next_states[entry] = next;
      }
      for (const Method method : {Method::kAuto, Method::kGaussSeidel}) {
        EXPECT_TRUE(refuses([&] { solve(mdp, Discounted(0.9), {.method = method}); }, kChanged));
      }
      EXPECT_TRUE(refuses([&] { solve(mdp, FiniteHorizon(3)); }, kChanged));
      EXPECT_TRUE(
          refuses([&] { evaluate(mdp, random_policy(model, 1), Discounted(0.9)); }, kChanged));
      EXPECT_TRUE(refuses([&] { evaluate(mdp, uniform_policy(mdp), Discounted(0.9)); }, kChanged));
    }
  }
}

TEST(SharedArrays, ThatChangeInOneLongRowNeverChangeTheAnswer) {
  const Shared shared(random_model(kLongRows));
  const Solution before = solve(shared.mdp, Discounted(0.9));
  int refused = 0;
  for (PairIndex pair = 1000; pair < 1000 + 2 * kLongRows.actions; ++pair) {
    double* row = &shared.arrays->probabilities[shared.arrays->row_starts[pair]];
    std::swap(row[0], row[100]);
    try {
      EXPECT_TRUE(identical(solve(shared.mdp, Discounted(0.9)), before));
    } catch (const InputError&) {
      ++refused;
    }
    std::swap(row[0], row[100]);
  }
  EXPECT_GT(refused, 0);
}

TEST(SharedArrays, ShowAChangeThatKeepsTheBestActionFromEverWinning) {
  const Shared shared(random_model(kLongRows));
  const Solution before = solve(shared.mdp, Discounted(0.9));
  const DeterministicPolicy& best = before.policy;
  const auto worst = std::ranges::min_element(before.values) - before.values.begin();
  const DeterministicPolicy first = solve(shared.mdp, Discounted(0)).policy;
  ASSERT_NE(best, first);
  for (StateIndex state = 0; state < kLongRows.states; ++state) {
    if (best[state] == first[state]) continue;
    const PairIndex pair = *shared.mdp.find_pair(state, best[state]);
    const std::span row(&shared.arrays->next_states[shared.arrays->row_starts[pair]],
                        kLongRows.shortest_row);
    const std::vector original(row.begin(), row.end());
    std::ranges::fill(row, worst);
    EXPECT_TRUE(refuses([&] { solve(shared.mdp, Discounted(0.9)); }, kChanged)) << state;
    std::ranges::copy(original, row.begin());
  }
}

TEST(Team, RunsEveryTaskOnceInJobAfterJob) {
  Team team(4);
  for (int count = 0; count < 300; ++count) {
    std::vector<int> runs(count);
    team.run(count, [&](std::int64_t task, int thread) { runs[task] += thread < team.size(); });
    ASSERT_EQ(runs, std::vector(count, 1));
    // Long enough for the workers to fall asleep.
    if (count % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  EXPECT_EQ(team.threads_used(), 4);
}

TEST(Team, RunsTasksSideBySide) {
  Team team(4);
  std::atomic<int> arrived = 0;
  std::vector<int> tasks_of_thread(4);
  team.run(4, [&](std::int64_t /*task*/, int thread) {
    ++tasks_of_thread[thread];
    for (++arrived; arrived < 4;) std::this_thread::yield();
  });
  EXPECT_EQ(tasks_of_thread, std::vector(4, 1));
}

TEST(Team, AddsUpInTheOrderOfTheTasks) {
  for (const int threads : {1, 2, 7}) {
    const std::string pieces = Team(threads).sum(95, 10, [](std::int64_t begin, std::int64_t end) {
      return std::to_string(begin / 10) + (end - begin < 10 ? "." : "");
    });
    EXPECT_EQ(pieces, "0123456789.");
  }
}

TEST(Team, ThrowsWhatTheFirstFailingTaskDidAndCarriesOn) {
  Team team(4);
  for (int first = 0; first < 100; ++first) {
    try {
      team.run(100, [&](std::int64_t task, int /*thread*/) {
        if (task >= first) throw std::runtime_error(std::to_string(task));
      });
      FAIL() << "nothing was thrown";
    } catch (const std::runtime_error& error) {
      EXPECT_EQ(error.what(), std::to_string(first));
    }
  }
}

}  // namespace
}  // namespace bellmanite::tests

// The distributed operator, held against the oracle and one process.

#include <gtest/gtest.h>

#include <barrier>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "assertions.hpp"
#include "bellmanite/distributed.hpp"
#include "bellmanite/solve.hpp"
#include "conformance.hpp"
#include "families.hpp"
#include "oracle.hpp"

namespace bellmanite::tests {
namespace {

using enum Method;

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

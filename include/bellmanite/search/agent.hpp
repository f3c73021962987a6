#pragma once

// AlphaZero and MuZero. Both play many games at once, each move by a PUCT search that a network
// guides, and train that network on the latest moves: its priors toward the search's visits, and
// its value toward
//
//   T(t) = (1 - lambda) v(t) + lambda (r(t) + discount T(t + 1)),
//
// where v is the search's value, and the sign of T(t + 1) changes with the turn. After a move that
// only explores, or where the search has a proof, T = v. Nothing is guaranteed of the result, so
// judge it; see judging.hpp.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "bellmanite/learn/agent.hpp"
#include "bellmanite/network.hpp"
#include "bellmanite/search/planner.hpp"

namespace bellmanite::search {

namespace detail {
struct Mind;
}

using learn::Checkpoint;

/// Searches with the game's own rules.
struct AlphaZero {};

/// Searches in a model that it learns: a representation of the observation as a latent vector,
/// dynamics that give the next one and the reward, and a prediction of priors and value. It is told
/// the available actions at the root, and nothing below it. The model has no chance, so it learns
/// means, and it takes two players to alternate.
struct MuZero {
  /// The numbers in a latent vector: a multiple of 16.
  std::int32_t latent = 32;
  /// The steps of the dynamics through which each sample is trained.
  std::int32_t unroll = 3;
  /// The weight of a loss that draws each predicted latent vector to that of what was then
  /// observed. With 0 the model learns from rewards, values and visits alone.
  double consistency = 0.1;
};

using Algorithm = std::variant<AlphaZero, MuZero>;

/// No default depends on how long the training will be, so it can go on at any time.
struct Settings {
  /// By default 1 for two players, and 0.99 for one.
  std::optional<double> discount{};
  bool minimize = false;
  std::uint64_t seed = 0;

  /// For each move.
  std::int32_t simulations = 32;
  double exploration = 1.25;
  /// The share of Dirichlet noise in the root's priors, in training.
  double noise = 0.25;
  /// The share of episodes that begin in a scattered state, so that the network also learns what
  /// good play would avoid. By default 0.9 for two players, and 0 for one.
  std::optional<double> exploring_starts{};
  /// Truncates episodes; 0 means never. The default is the game's own limit.
  std::optional<std::int64_t> max_episode_steps{};
  /// How many are played side by side. Training goes in rounds of one move in each.
  std::int32_t games = 128;

  /// The dense layers of each network. By default {128, 128} for AlphaZero, and {64} for MuZero.
  std::optional<std::vector<std::int32_t>> hidden{};
  /// Applied to the observation first.
  std::vector<Convolution> convolutions{};
  /// Adam's. The search uses a running mean of the weights, which does what a falling rate would.
  double step_size = 0.005;
  /// A multiple of 4.
  std::int32_t batch_size = 256;
  /// The moves to keep. By default 50,000 for two players. For one it is 4,096, or 32 rounds if
  /// that is more, since values that build on each other spread only as fast as old ones are
  /// dropped.
  std::optional<std::int64_t> buffer_size{};
  /// How often each is trained on, on average.
  double replays = 8;
  double lambda = 0.8;
};

/// How much more to train. It ends at whichever limit comes first; with neither, after 10^5 steps.
struct Budget {
  /// Moves of self-play, rounded up to whole rounds.
  std::optional<std::int64_t> steps{};
  std::optional<double> time_limit{};  ///< In seconds.
  /// 0 means one for each core. The result does not depend on it.
  int threads = 0;
  /// Called on the calling thread about ten times a second, with the steps as the iterations. Throw
  /// from it to stop: the agent keeps what it has learned. It may take a checkpoint.
  std::function<void(const Progress&)> progress{};
};

/// Means over 16 rounds of training. What is not known there is NaN.
struct CurvePoint {
  double steps;
  double episodes;
  /// Undiscounted, and of the player in seat 0.
  double returns;
  /// What training minimises.
  double loss;
  /// The divergence of the priors from the visits, and root mean square errors.
  double policy_loss;
  double value_error;
  double reward_error;
};

/// On one instruction set, the result depends only on the seed and the steps in all, however they
/// are divided among calls, checkpoints and threads. For one thread at a time.
class Agent {
 public:
  Agent(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings = {});
  /// Goes on from a checkpoint of the same method. One that does not fit is an InputError.
  Agent(std::shared_ptr<const Game> game, const Algorithm& method, const Settings& settings,
        const Checkpoint& checkpoint);
  Agent(Agent&& other) noexcept;
  Agent& operator=(Agent&& other) noexcept;
  ~Agent();

  /// Throws learn::DivergenceError, before the weights change, if a gradient is not finite.
  void train(const Budget& budget = {});

  /// A new search without noise, so the plan depends on the state alone. By default it has the
  /// simulations of training; with 0, the network decides alone.
  Plan plan(std::span<const double> state, const PlanBudget& budget = {});
  /// The network as an Evaluator.
  void evaluate(std::span<const double> states, std::span<double> priors, std::span<double> values);

  /// With the defaults filled in.
  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] std::int64_t steps() const;
  [[nodiscard]] std::int64_t episodes() const;
  [[nodiscard]] std::vector<CurvePoint> curve() const;
  [[nodiscard]] Checkpoint checkpoint() const;

 private:
  std::unique_ptr<detail::Mind> mind_;
};

}  // namespace bellmanite::search

#pragma once

// The episodes of a simulation and their statistics, apart from how a step is drawn.

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "base/rounding.hpp"
#include "base/team.hpp"
#include "bellmanite/simulation.hpp"

namespace bellmanite::detail {

struct Move {
  ActionIndex action = 0;
  double reward = 0;
  /// Weighs all that comes after this step.
  double discount = 1;
  /// For an average.
  double duration = 1;
};

/// A model under a policy. Its functions are called from many threads.
template <typename Type>
concept Process = requires(const Type& process, typename Type::State& state, std::int64_t step,
                           RandomStream& random) {
  { process.start(random) } -> std::same_as<typename Type::State>;
  /// If the episode ends in this state, after this many steps, what it is still to be given.
  { process.ending(state, step) } -> std::same_as<std::optional<double>>;
  /// Draws an action and its outcome, and makes `state` the next one.
  { process.move(state, step, random) } -> std::same_as<Move>;
  /// For trajectories.
  { process.position(state) } -> std::convertible_to<std::int64_t>;
};

/// What the criterion makes of an episode.
struct Scoring {
  enum class Kind : std::uint8_t {
    kSum,          ///< The discounted rewards, and the ending.
    kProbability,  ///< The ending alone, which is 0 or 1.
    kAverage,      ///< The reward for each unit of time; or the ending, if it comes.
  };
  Kind kind = Kind::kSum;
  /// The number of steps by which the process is sure to end, if there is one.
  std::optional<std::int64_t> horizon{};
  /// Encloses what an episode can still earn from any state on.
  Interval rest{-kInfinity, kInfinity};
};

/// `Scoring::rest` for rewards within these limits, and this largest discount.
Interval discounted_range(Interval rewards, double discount);

/// One episode's account.
struct Tally {
  double sum = 0;
  double time = 0;
  /// The discount so far; 0 once the episode has ended.
  double weight = 1;
  std::int64_t steps = 0;
  /// For an average: the sum and the time of the run's middle third.
  double middle_sum = 0;
  double middle_time = 0;
};

/// Keeps the books of a simulation.
class Ledger {
 public:
  /// Checks the options.
  Ledger(const Scoring& scoring, const SimulationOptions& options);

  /// The step up to which episodes run.
  [[nodiscard]] std::int64_t limit() const { return limit_; }
  /// The discount at which an episode is as good as over.
  [[nodiscard]] double negligible() const { return negligible_; }
  /// The step at which episodes that have come to `step` next pause.
  [[nodiscard]] std::int64_t next_pause(std::int64_t step) const;
  /// At such a pause, moves on to the next third of an average's run if it is due.
  void pause(std::int64_t step, std::span<Tally> tallies);
  /// Takes the episodes from `first` on, which are over.
  void enter(std::int64_t first, std::span<const Tally> tallies);
  /// After all episodes. Says whether they have to be run again, with a new limit.
  bool lengthen();
  Simulation close() &&;

  [[nodiscard]] Trajectory* trajectory(std::int64_t episode) {
    return episode < std::ssize(result_.trajectories) ? &result_.trajectories[episode] : nullptr;
  }
  [[nodiscard]] RandomStream stream(std::int64_t episode) const {
    return RandomStream(RandomStream(key_ + static_cast<std::uint64_t>(episode)).bits());
  }

 private:
  /// By how much the last third of the runs differs from the middle one, unless that is chance.
  [[nodiscard]] double drift() const;

  Scoring scoring_;
  const SimulationOptions& options_;
  std::uint64_t key_;
  std::int64_t limit_;
  double negligible_;
  /// Of the episodes that did not end.
  double weight_left_ = 0;
  std::vector<double> drifts_;
  Simulation result_;
};

/// Some episodes that run side by side, so that their reads of memory overlap.
template <Process Type>
class Pack {
 public:
  static constexpr std::int64_t kSize = 16;

  Pack(const Type& process, Ledger& ledger, std::int64_t first, std::span<Tally> tallies)
      : process_(process), negligible_(ledger.negligible()) {
    running_.reserve(tallies.size());
    for (Tally& tally : tallies) {
      RandomStream random = ledger.stream(first);
      typename Type::State state = process.start(random);
      Trajectory* trajectory = ledger.trajectory(first++);
      if (trajectory != nullptr) *trajectory = {{process.position(state)}, {}, {}};
      running_.push_back({std::move(state), random, &tally, trajectory});
    }
  }

  [[nodiscard]] bool over() const { return running_.empty(); }

  void run(std::int64_t from, std::int64_t to, Scoring::Kind kind) {
    for (std::int64_t step = from; !over(); ++step) {
      std::erase_if(running_, [&](Episode& episode) { return ends(episode, step, kind); });
      if (step == to) return;
      for (Episode& episode : running_) advance(episode, step, kind);
    }
  }

 private:
  struct Episode {
    typename Type::State state;
    RandomStream random;
    Tally* tally;
    Trajectory* trajectory;
  };

  bool ends(Episode& episode, std::int64_t step, Scoring::Kind kind) const {
    Tally& tally = *episode.tally;
    if (tally.weight <= negligible_) return true;
    const std::optional<double> ending = process_.ending(episode.state, step);
    if (!ending) return false;
    tally.sum = kind == Scoring::Kind::kSum ? tally.sum + tally.weight * *ending : *ending;
    tally.weight = 0;
    return true;
  }

  void advance(Episode& episode, std::int64_t step, Scoring::Kind kind) const {
    const Move move = process_.move(episode.state, step, episode.random);
    Tally& tally = *episode.tally;
    if (kind != Scoring::Kind::kProbability) tally.sum += tally.weight * move.reward;
    tally.weight *= move.discount;
    tally.time += move.duration;
    ++tally.steps;
    if (episode.trajectory == nullptr) return;
    episode.trajectory->states.push_back(process_.position(episode.state));
    episode.trajectory->actions.push_back(move.action);
    episode.trajectory->rewards.push_back(move.reward);
  }

  const Type& process_;
  double negligible_;
  std::vector<Episode> running_;
};

/// `options.start` and `options.reward` are the process's business. The monitor is the team's.
template <Process Type>
Simulation run_episodes(const Type& process, const Scoring& scoring,
                        const SimulationOptions& options, Team& team, Monitor& monitor) {
  constexpr std::int64_t kPack = Pack<Type>::kSize;
  constexpr std::int64_t kBatch = 1024 * kPack;
  constexpr std::int64_t kMostTasks = 64;
  Ledger ledger(scoring, options);
  monitor.progress.total_iterations = options.episodes;
  do {
    for (std::int64_t first = 0; first < options.episodes; first += kBatch) {
      monitor.progress.iterations = first;
      std::vector<Tally> tallies(std::min(kBatch, options.episodes - first));
      const std::int64_t size = std::ssize(tallies);
      std::vector<std::optional<Pack<Type>>> packs((size + kPack - 1) / kPack);
      const std::int64_t count = std::ssize(packs);
      for (std::int64_t step = 0;;) {
        const std::int64_t pause = ledger.next_pause(step);
        team.split(count, 1 + count / kMostTasks, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) {
            if (!packs[i]) {
              packs[i].emplace(
                  process, ledger, first + i * kPack,
                  std::span(tallies).subspan(i * kPack, std::min(kPack, size - i * kPack)));
            }
            packs[i]->run(step, pause, scoring.kind);
          }
        });
        monitor.poll();
        ledger.pause(step = pause, tallies);
        const auto over = [](const auto& pack) { return pack->over(); };
        if (step == ledger.limit() || std::ranges::all_of(packs, over)) break;
      }
      ledger.enter(first, tallies);
    }
  } while (ledger.lengthen());
  return std::move(ledger).close();
}

}  // namespace bellmanite::detail

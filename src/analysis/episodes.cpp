#include "analysis/episodes.hpp"

#include <cmath>

#include "analysis/statistics.hpp"
#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

using Kind = Scoring::Kind;

constexpr std::int64_t kMostSteps = 1'000'000;
constexpr std::int64_t kStepsBetweenPauses = 4096;
/// A third of it is a whole number of rounds of any cycle of up to ten states.
constexpr std::int64_t kFirstRun = 3 * 2520;

std::int64_t first_limit(const Scoring& scoring, const SimulationOptions& options) {
  if (options.steps && *options.steps < 1)
    refuse("steps is {}; it must be 1 or more", *options.steps);
  if (options.steps) return *options.steps;
  return scoring.kind == Kind::kAverage ? kFirstRun : scoring.horizon.value_or(kMostSteps);
}

}  // namespace

Interval discounted_range(Interval rewards, double discount) {
  const auto for_ever = [&](double reward) { return reward == 0 ? 0 : reward / (1 - discount); };
  return {for_ever(std::min(rewards.low, 0.0)), for_ever(std::max(rewards.high, 0.0))};
}

Ledger::Ledger(const Scoring& scoring, const SimulationOptions& options)
    : scoring_(scoring),
      options_(options),
      key_(RandomStream(options.seed).bits()),
      limit_(first_limit(scoring, options)),
      // Without a bound on the rest, an episode goes on until its rewards are lost in rounding.
      negligible_(scoring.horizon                           ? 0
                  : std::isfinite(scoring.rest.magnitude()) ? 1e-9
                                                            : 1e-30) {
  if (options.episodes < 1) refuse("episodes is {}; it must be 1 or more", options.episodes);
  if (options.trajectories < 0 || options.trajectories > options.episodes) {
    refuse("trajectories is {}; it must be from 0 to the number of episodes, {}",
           options.trajectories, options.episodes);
  }
  if (!(options.confidence > 0 && options.confidence < 1))
    refuse("the confidence is {}; it must be between 0 and 1, such as 0.95", options.confidence);
  require_memory(24.0 * static_cast<double>(options.episodes) +
                     200.0 * static_cast<double>(options.trajectories),
                 "keeping the return of every episode");
  result_.confidence = options.confidence;
  result_.returns.resize(options.episodes);
  result_.lengths.resize(options.episodes);
  result_.trajectories.resize(options.trajectories);
  if (scoring.kind == Kind::kAverage) drifts_.resize(options.episodes);
}

std::int64_t Ledger::next_pause(std::int64_t step) const {
  const std::int64_t pause = step + std::min(kStepsBetweenPauses, limit_ - step);
  if (scoring_.kind != Kind::kAverage) return pause;
  for (const std::int64_t third : {limit_ / 3, 2 * (limit_ / 3)}) {
    if (step < third) return std::min(pause, third);
  }
  return pause;
}

void Ledger::pause(std::int64_t step, std::span<Tally> tallies) {
  double kept = 0;
  for (const Trajectory& trajectory : result_.trajectories) {
    kept += static_cast<double>(trajectory.states.size());
    if (trajectory.states.empty()) break;
  }
  require_memory(60 * kept, "keeping the trajectories");
  if (scoring_.kind != Kind::kAverage || (step != limit_ / 3 && step != 2 * (limit_ / 3))) return;
  for (Tally& tally : tallies) {
    if (tally.weight == 0) continue;
    tally.middle_sum = std::exchange(tally.sum, 0);
    tally.middle_time = std::exchange(tally.time, 0);
  }
}

void Ledger::enter(std::int64_t first, std::span<const Tally> tallies) {
  for (std::int64_t i = 0; i < std::ssize(tallies); ++i) {
    const Tally& tally = tallies[i];
    result_.lengths[first + i] = tally.steps;
    result_.returns[first + i] = tally.sum;
    if (scoring_.kind != Kind::kAverage) {
      const bool cut = tally.weight > negligible_;
      result_.truncated += static_cast<std::int64_t>(cut);
      if (cut || std::isfinite(scoring_.rest.magnitude())) weight_left_ += tally.weight;
      continue;
    }
    drifts_[first + i] = 0;
    if (tally.weight == 0) continue;
    result_.returns[first + i] = (tally.middle_sum + tally.sum) / (tally.middle_time + tally.time);
    if (tally.middle_time > 0)
      drifts_[first + i] = tally.sum / tally.time - tally.middle_sum / tally.middle_time;
  }
}

double Ledger::drift() const {
  if (drifts_.empty()) return 0;
  const Estimate found = estimate(drifts_);
  return std::abs(found.mean) > 3 * found.standard_error ? std::abs(found.mean) : 0;
}

bool Ledger::lengthen() {
  constexpr std::int64_t kGrowth = 4;
  if (scoring_.kind != Kind::kAverage || options_.steps || kGrowth * limit_ > kMostSteps ||
      drift() <= 1e-6 * std::abs(estimate(result_.returns).mean)) {
    return false;
  }
  limit_ *= kGrowth;
  return true;
}

Simulation Ledger::close() && {
  const Estimate found = estimate(result_.returns);
  const std::int64_t count = options_.episodes;
  Interval interval = scoring_.kind == Kind::kProbability
                          ? wilson_interval(found.mean, count, options_.confidence)
                          : student_interval(found, count, options_.confidence);
  if (weight_left_ > 0 && std::isfinite(found.mean)) {
    interval.low += weight_left_ / static_cast<double>(count) * scoring_.rest.low;
    interval.high += weight_left_ / static_cast<double>(count) * scoring_.rest.high;
  }
  if (scoring_.kind == Kind::kProbability) interval.high = std::min(interval.high, 1.0);
  result_.mean = found.mean;
  result_.standard_error = found.standard_error;
  result_.lower = interval.low - drift();
  result_.upper = interval.high + drift();
  return std::move(result_);
}

}  // namespace bellmanite::detail

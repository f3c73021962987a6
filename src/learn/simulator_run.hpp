#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "learn/archive.hpp"
#include "learn/internal.hpp"

namespace bellmanite::learn::detail {

inline constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

/// The step at which a simulator's episode is truncated, or kNoLimit.
inline std::int64_t episode_limit(const Simulator& simulator, const Episodes& episodes) {
  const std::int64_t limit = episodes.max_steps.value_or(simulator.max_episode_steps());
  if (limit < 0) refuse("max_episode_steps cannot be {}", limit);
  return limit == 0 ? kNoLimit : limit;
}

class SimulatorRun final : public Run {
 public:
  SimulatorRun(const Simulator& simulator, std::uint64_t seed, const Episodes& episodes)
      : simulator_(simulator),
        limit_(episode_limit(simulator, episodes)),
        exploring_starts_(episodes.exploring_starts),
        random_(seed, 1),
        state_(simulator.state_size()),
        seen_(simulator.spaces()) {
    step_.observation.vector = state_;
  }
  SimulatorRun(const SimulatorRun&) = delete;
  SimulatorRun& operator=(const SimulatorRun&) = delete;

  std::span<const Step> step(std::span<const ActionIndex> actions) override {
    return {&step(actions[0]), 1};
  }

  const Step& step(ActionIndex action) {
    if (running_) [[likely]] {
      const auto [reward, terminated] = simulator_.advance(state_, action, random_);
      step_.reward = reward;
      step_.event = Event::kMoved;
      if (++elapsed_ >= limit_ || terminated) [[unlikely]] {
        step_.event = terminated ? Event::kTerminated : Event::kTruncated;
        running_ = false;
      }
    } else {
      exploring_starts_ ? simulator_.scatter(state_, random_) : simulator_.start(state_, random_);
      step_.reward = 0;
      step_.event = Event::kStarted;
      elapsed_ = 0;
      running_ = true;
    }
    if (!simulator_.shows_state()) step_.observation = seen_.observe(simulator_, state_);
    return step_;
  }

  /// The inside of an episode, with less to check at each step: action = moved(reward, observation)
  /// at most so many times. Then it takes one more step, whatever that is. If `Kind` is the
  /// simulator's own class, its step is inlined and its state stays in registers.
  template <typename Kind, typename Moved>
  [[gnu::always_inline]] const Step& step_after(std::int64_t most, ActionIndex& action,
                                                const Moved& moved) {
    const bool plain = running_ && simulator_.shows_state();
    std::int64_t count = plain ? std::clamp<std::int64_t>(limit_ - elapsed_ - 1, 0, most) : 0;
    const auto& simulator = static_cast<const Kind&>(simulator_);
    auto state = working_state<Kind>();
    const Observation seen{.vector = state};
    for (elapsed_ += count; count > 0; --count) {
      const auto [reward, terminated] = simulator.advance(state, action, random_);
      if (terminated || !std::isfinite(reward)) [[unlikely]] {
        running_ = false;
        step_ = {Event::kTerminated, reward, {.vector = state_}};
        break;
      }
      action = moved(reward, seen);
    }
    if constexpr (!std::is_same_v<Kind, Simulator>) std::ranges::copy(state, state_.begin());
    return count > 0 ? step_ : step(action);
  }

  void abandon_episode() { running_ = false; }
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] std::span<const double> state() const { return state_; }

  void transfer(Archive& archive) {
    archive.random(random_);
    archive.flag(running_);
    if (!running_) return;
    archive.count(elapsed_);
    archive.numbers(state_);
    Archive::require(!archive.reading() || simulator_.admits(state_));
  }

 private:
  /// The state itself, or a copy if its size is known.
  template <typename Kind>
  auto working_state() {
    if constexpr (std::is_same_v<Kind, Simulator>) {
      return std::span(state_);
    } else {
      std::array<double, Kind::kStateSize> copy;
      std::copy_n(state_.begin(), copy.size(), copy.begin());
      return copy;
    }
  }

  const Simulator& simulator_;
  std::int64_t limit_;
  bool exploring_starts_;
  bool running_ = false;
  std::int64_t elapsed_ = 0;
  Random random_;
  std::vector<double> state_;
  ObservationBuffer seen_;
  Step step_;
};

}  // namespace bellmanite::learn::detail

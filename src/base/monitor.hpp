#pragma once

#include <chrono>
#include <optional>

#include "bellmanite/options.hpp"

namespace bellmanite::detail {

class Ranks;

/// Keeps the time of one call, and lets its caller watch or cancel it. For the calling thread only.
class Monitor {
 public:
  explicit Monitor(const SolveOptions& options, Ranks* ranks = nullptr);

  /// Calls the progress callback if it is due. That may throw.
  void poll();
  /// For loops whose steps are too short to read the clock in: polls after every so many entries.
  void count_work(std::int64_t entries) {
    constexpr std::int64_t kEntriesBetweenPolls = 1 << 20;
    work_ += entries;
    if (work_ < kEntriesBetweenPolls) return;
    work_ = 0;
    poll();
  }
  [[nodiscard]] double seconds() const;
  /// Polls, and says whether the time limit has passed. All ranks get the same answer.
  [[nodiscard]] bool out_of_time();
  /// The same, or the iteration limit is reached.
  [[nodiscard]] bool at_limit();

  /// What the next report will say.
  Progress progress;

 private:
  const SolveOptions& options_;
  Ranks* ranks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double last_report_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace bellmanite::detail

#pragma once

#include <algorithm>
#include <cstdint>

#include "base/monitor.hpp"
#include "base/team.hpp"
#include "bellmanite/sequences/alignment.hpp"

namespace bellmanite::sequences::alignment {

/// The threads and the progress of one long call.
class Crew {
 public:
  Crew(int threads, const AlignmentProgress& progress, double cells)
      : options_{.progress = progress}, monitor_(options_), team_(threads, &monitor_) {
    monitor_.progress.total_iterations = static_cast<std::int64_t>(std::min(cells, 1e18));
  }

  [[nodiscard]] detail::Team& team() { return team_; }

  /// For the calling thread. A traceback fills some cells again, which count no further.
  void count(std::int64_t cells) {
    Progress& progress = monitor_.progress;
    progress.iterations = std::min(progress.iterations + cells, progress.total_iterations);
    monitor_.count_work(cells);
  }

 private:
  SolveOptions options_;
  detail::Monitor monitor_;
  detail::Team team_;
};

}  // namespace bellmanite::sequences::alignment

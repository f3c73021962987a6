#include "base/monitor.hpp"

#include <limits>

#include "base/ranks.hpp"

namespace bellmanite::detail {

Monitor::Monitor(const SolveOptions& options, Ranks* ranks) : options_(options), ranks_(ranks) {
  progress.error_bound = std::numeric_limits<double>::infinity();
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Monitor::poll() {
  constexpr double kSecondsBetweenReports = 0.1;
  if (!options_.progress) return;
  progress.seconds = seconds();
  if (progress.seconds < last_report_ + kSecondsBetweenReports) return;
  options_.progress(progress);
  last_report_ = seconds();
}

bool Monitor::out_of_time() {
  poll();
  const bool is_up = options_.time_limit && seconds() >= *options_.time_limit;
  return ranks_ == nullptr ? is_up : ranks_->is_time_up(is_up);
}

bool Monitor::at_limit() {
  return out_of_time() ||
         (options_.max_iterations && progress.iterations >= *options_.max_iterations);
}

}  // namespace bellmanite::detail

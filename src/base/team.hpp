#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/monitor.hpp"
#include "base/ranks.hpp"

namespace bellmanite::detail {

/// The threads of one call. They start on first need and end with it, so nothing outlives a fork.
///
/// Threads claim tasks one at a time, so a thread that has lost its core holds up one task at most.
/// Between jobs they spin for a moment: a solve runs thousands of jobs that are shorter than the
/// wake-up of a general pool. How work is cut into tasks never depends on the number of threads,
/// and so neither does any result.
class Team {
 public:
  /// 0 threads means one for each core. The monitor is polled between tasks.
  explicit Team(int threads, Monitor* monitor = nullptr, Ranks* ranks = nullptr);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// How many threads have taken part so far.
  [[nodiscard]] int threads_used() const { return static_cast<int>(workers_.size()) + 1; }
  [[nodiscard]] int size() const { return size_; }

  /// The processes that share the call, each with a team of its own.
  [[nodiscard]] Ranks& ranks() { return ranks_ == nullptr ? alone_ : *ranks_; }

  /// Monitor::count_work, for what the calling thread does between jobs.
  void count_work(std::int64_t entries) {
    if (monitor_ != nullptr) monitor_->count_work(entries);
  }

  /// Calls task(index, thread) for every index below `count`. If any throw, this throws what the
  /// first of them did.
  template <typename Task>
  void run(std::int64_t count, const Task& task) {
    if (count == 1) return task(std::int64_t{0}, 0);
    run_erased(count, &task, [](const void* erased, std::int64_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

  /// Calls task(begin, end) on pieces of 0..size that are `grain` long.
  template <typename Task>
  void split(std::int64_t size, std::int64_t grain, const Task& task) {
    run(pieces(size, grain), [&](std::int64_t index, int /*thread*/) {
      task(index * grain, std::min(size, (index + 1) * grain));
    });
  }

  /// The same, adding up the tasks' results with += in their order.
  template <typename Task>
  auto sum(std::int64_t size, std::int64_t grain, const Task& task) {
    if (size <= grain) return task(std::int64_t{0}, size);
    std::vector<decltype(task(size, size))> parts(pieces(size, grain));
    split(size, grain,
          [&](std::int64_t begin, std::int64_t end) { parts[begin / grain] = task(begin, end); });
    for (std::size_t part = 1; part < parts.size(); ++part) parts[0] += parts[part];
    return std::move(parts[0]);
  }

 private:
  using Call = void (*)(const void* task, std::int64_t index, int thread);

  static std::int64_t pieces(std::int64_t size, std::int64_t grain) {
    return (size + grain - 1) / grain;
  }
  void run_erased(std::int64_t count, const void* task, Call call);
  bool work_on_one_task(int thread);
  void serve(int thread);

  int size_;
  Monitor* monitor_;
  Ranks* ranks_;
  Ranks alone_;
  std::vector<std::thread> workers_;

  // Tickets number the tasks of all jobs in one sequence, so a late thread cannot confuse two jobs.
  const void* task_ = nullptr;
  Call call_ = nullptr;
  std::int64_t first_ticket_ = 0;
  alignas(64) std::atomic<std::int64_t> issued_{0};
  alignas(64) std::atomic<std::int64_t> claimed_{0};
  alignas(64) std::atomic<std::int64_t> finished_{0};

  alignas(64) std::atomic<std::int64_t> failed_ticket_{INT64_MAX};
  std::exception_ptr failure_;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> closing_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

/// A piece of an array that is worth a task when each element takes a few instructions.
inline constexpr std::int64_t kLightGrain = 8192;

}  // namespace bellmanite::detail

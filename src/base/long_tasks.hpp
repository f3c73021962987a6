#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>

#include "base/monitor.hpp"
#include "base/team.hpp"

namespace bellmanite::detail {

/// Runs tasks of which one may last minutes, so that cancelling has to reach into them.
class LongTasks {
 public:
  /// What a task reports its work to. That throws once the call is cancelled.
  class Pulse {
   public:
    Pulse(LongTasks& tasks, int thread) : tasks_(&tasks), thread_(thread) {}

    void count_work(std::int64_t entries) const {
      if (tasks_->cancelled_) std::rethrow_exception(tasks_->cause_);
      if (thread_ == 0) tasks_->poll(entries);
    }
    /// Sets the iterations that the next report will give.
    void count_done(std::int64_t done) const {
      if (thread_ == 0) tasks_->monitor_.progress.iterations = done;
    }

   private:
    LongTasks* tasks_;
    int thread_;
  };

  LongTasks(int threads, const std::function<void(const Progress&)>& progress)
      : watched_{.progress = progress}, team_(threads) {}

  [[nodiscard]] Monitor& monitor() { return monitor_; }
  /// For work on the calling thread, outside `run`.
  [[nodiscard]] Pulse pulse() { return {*this, 0}; }

  /// Calls task(index, pulse) for every index below `count`.
  void run(std::int64_t count, const std::function<void(std::int64_t, Pulse)>& task) {
    std::atomic<std::int64_t> started = 0;
    std::atomic<int> running = 0;
    team_.run(count, [&](std::int64_t index, int thread) {
      ++running;
      ++started;
      try {
        task(index, {*this, thread});
      } catch (...) {
        --running;
        throw;
      }
      --running;
      // Only the calling thread hears of cancelling, so it listens until the others are done.
      while (thread == 0 && started == count && running > 0) {
        poll(kEntriesInAYield);
        std::this_thread::yield();
      }
    });
  }

 private:
  static constexpr std::int64_t kEntriesInAYield = 1 << 14;

  void poll(std::int64_t entries) {
    try {
      monitor_.count_work(entries);
    } catch (...) {
      cause_ = std::current_exception();
      cancelled_ = true;
      throw;
    }
  }

  SolveOptions watched_;
  Monitor monitor_{watched_};
  Team team_;
  std::exception_ptr cause_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace bellmanite::detail

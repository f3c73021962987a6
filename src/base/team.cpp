#include "base/team.hpp"

#include <sched.h>

#include <chrono>
#include <system_error>
#include <utility>

#include "base/cancellation.hpp"
#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

constexpr int kMostThreads = 4096;
constexpr std::int64_t kFewestTasksToShare = 4;
constexpr std::chrono::microseconds kSpin{400};

/// Even threads take its tasks from the front, and odd ones from the back. So two threads get about
/// the same tasks in job after job, and find their data in their own caches.
struct Job {
  std::int64_t take(int thread) const { return thread % 2 == 0 ? front++ : --back; }

  const void* task;
  mutable std::atomic<std::int64_t> front;
  mutable std::atomic<std::int64_t> back;
};

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace

Team::Team(int threads, Monitor* monitor, Ranks* ranks)
    : size_(threads == 0 ? usable_cores() : threads),
      monitor_(monitor != nullptr ? monitor : cancelling_monitor()),
      ranks_(ranks) {
  if (threads < 0 || threads > kMostThreads) {
    refuse("threads is {}; it must be from 1 to {}, or 0 for one on each core", threads,
           kMostThreads);
  }
}

Team::~Team() {
  if (workers_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Team::run_erased(std::int64_t count, const void* task, Call call) {
  while (count >= kFewestTasksToShare && threads_used() < std::min<std::int64_t>(size_, count)) {
    try {
      workers_.emplace_back([this, thread = threads_used()] { serve(thread); });
    } catch (const std::system_error&) {
      size_ = threads_used();  // The system has no more threads to give; fewer will do.
    }
  }
  const Job job{task, 0, count};
  task_ = &job;
  call_ = call;
  first_ticket_ = issued_;
  issued_ = first_ticket_ + count;
  if (sleepers_ > 0) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }
  while (work_on_one_task(0)) {
  }
  while (finished_ < first_ticket_ + count) std::this_thread::yield();
  task_ = nullptr;
  if (failure_) {
    failed_ticket_ = INT64_MAX;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

bool Team::work_on_one_task(int thread) {
  std::int64_t ticket = claimed_;
  do {
    if (ticket >= issued_) return false;
  } while (!claimed_.compare_exchange_weak(ticket, ticket + 1));
  // The claim is for any one task, and keeps the job alive. From here on the ticket names that
  // task.
  const Job& job = *static_cast<const Job*>(task_);
  ticket = first_ticket_ + job.take(thread);
  try {
    if (ticket < failed_ticket_) {
      if (thread == 0 && monitor_ != nullptr) monitor_->poll();
      call_(job.task, ticket - first_ticket_, thread);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (ticket < failed_ticket_) {
      failed_ticket_ = ticket;
      failure_ = std::current_exception();
    }
  }
  ++finished_;
  return true;
}

void Team::serve(int thread) {
  const auto wanted = [this] { return closing_ || claimed_ < issued_; };
  while (!closing_) {
    while (work_on_one_task(thread)) {
    }
    const auto give_up = std::chrono::steady_clock::now() + kSpin;
    while (!wanted() && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
    if (wanted()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, wanted);
    --sleepers_;
  }
}

}  // namespace bellmanite::detail

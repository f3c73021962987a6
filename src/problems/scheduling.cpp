#include <algorithm>
#include <array>

#include "base/refuse.hpp"
#include "bellmanite/operations_problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {
namespace {

constexpr std::int32_t kMostJobs = 30;

std::vector<Variable> waiting_jobs(StructuredBuilder& builder, std::size_t jobs) {
  checked_count("the number of jobs", static_cast<std::int64_t>(jobs), 1, kMostJobs);
  std::vector<Variable> waiting;
  for (std::size_t job = 1; job <= jobs; ++job) {
    waiting.push_back(builder.state(fmt::format("waiting_{}", job), Domain::integers(0, 1)));
  }
  builder.start(std::vector<double>(jobs, 1));
  return waiting;
}

}  // namespace

StructuredModel machine_scheduling(const MachineSchedulingOptions& options) {
  const std::size_t jobs = options.finish_probabilities.size();
  check_each("finish_probabilities", options.finish_probabilities, jobs, check_probability);
  check_each("waiting_costs", options.waiting_costs, jobs, check_non_negative);
  StructuredBuilder builder;
  const std::vector<Variable> waiting = waiting_jobs(builder, jobs);
  std::vector<Variable> machines;
  const std::size_t count = checked_count("machines", options.machines, 1);
  while (machines.size() < std::min(count, jobs)) {
    machines.push_back(builder.choice(fmt::format("machine_{}", machines.size() + 1),
                                      Domain::integers(0, std::ssize(waiting))));
  }

  builder.stage({.name = "assignment", .reads = machines}, [=](const Point& at, Outcomes& out) {
    const auto clash = [&](Variable one, Variable next) {
      return at[one] > 0 && at[one] >= at[next];
    };
    if (std::ranges::adjacent_find(machines, clash) == machines.end()) out.add(1, 0);
  });
  // A stage for each job touches only that job, so no table grows with the number of states.
  for (std::size_t job = 0; job < jobs; ++job) {
    std::vector<Variable> reads = machines;
    reads.push_back(waiting[job]);
    builder.stage(
        {.name = fmt::format("job {}", job + 1), .reads = reads, .writes = {waiting[job]}},
        [=, own = waiting[job], chance = options.finish_probabilities[job],
         cost = options.waiting_costs[job]](const Point& at, Outcomes& out) {
          const bool runs = std::ranges::any_of(machines, [&](Variable machine) {
            return at[machine] == static_cast<double>(job + 1);
          });
          if (!runs) return out.add(1, -cost * at[own], {at[own]});
          if (at[own] == 0) return;
          out.add(chance, -cost, {0});
          out.add(1 - chance, -cost, {1});
        });
  }
  return builder.build();
}

StructuredModel job_sequencing(const JobSequencingOptions& options) {
  const std::size_t jobs = options.durations.size();
  check_each("durations", options.durations, jobs, check_non_negative);
  check_each("due_dates", options.due_dates, jobs, check_finite);
  check_each("weights", options.weights, jobs, check_non_negative);
  StructuredBuilder builder;
  const std::vector<Variable> waiting = waiting_jobs(builder, jobs);
  const Variable next = builder.choice("job", Domain::integers(0, std::ssize(waiting)));
  std::vector<Variable> reads = waiting;
  reads.push_back(next);
  builder.stage(
      {.name = "running", .reads = reads, .writes = waiting}, [=](const Point& at, Outcomes& out) {
        std::array<double, kMostJobs> storage{};
        const auto after = std::span(storage).first(jobs);
        std::ranges::transform(waiting, after.begin(), [&](Variable job) { return at[job]; });
        const std::int32_t job = at.position(next) - 1;
        if (job < 0) {
          if (std::ranges::max(after) == 0) out.add(1, 0, after);
          return;
        }
        if (std::exchange(after[job], 0) == 0) return;
        double end = 0;
        for (std::size_t i = 0; i < jobs; ++i) end += (1 - after[i]) * options.durations[i];
        out.add(1, -options.weights[job] * std::max(end - options.due_dates[job], 0.0), after);
      });
  return builder.build();
}

}  // namespace bellmanite::problems

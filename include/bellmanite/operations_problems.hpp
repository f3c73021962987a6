#pragma once

// Ready-made structured models from operations research. All of them have rewards, to be maximised,
// so a cost is negative. A parameter out of its range is an InputError that names it.

#include <cstdint>
#include <vector>

#include "bellmanite/structured.hpp"

namespace bellmanite::problems {

struct InventoryOptions {
  /// The periods until an order arrives. At 0 it is there before the period's demand.
  std::int64_t lead_time = 0;
  /// Demand is Poisson, unless `demand` gives the chances of 0, 1, 2... units.
  double mean_demand = 10;
  std::vector<double> demand{};
  /// For any order, and for each unit of it.
  double fixed_cost = 64;
  double unit_cost = 0;
  /// For each unit left at the end of a period, and for each unit owed then or lost.
  double holding_cost = 1;
  double shortage_cost = 9;
  /// Deliveries past it are lost.
  std::int64_t max_stock = 80;
  std::int64_t max_order = 80;
  /// Demand past it is lost, so 0 gives the model with lost sales.
  std::int64_t max_backlog = 40;
};

/// One product under periodic review. The states are "stock", which is negative for a backlog, and
/// "due_1" to "due_L-1", the orders that arrive in so many periods. The choice is "order".
StructuredModel inventory(const InventoryOptions& options = {});

/// When stock and orders due come to `reorder_point` or less, order up to `order_up_to`.
struct ReorderRule {
  std::int64_t reorder_point = 0;
  std::int64_t order_up_to = 0;
};

/// The (s, S) policy of an inventory model, as far as max_order allows.
DeterministicPolicy reorder_policy(const StructuredModel& model, ReorderRule rule);
/// The rule that a policy follows at the highest stock at which it orders, with nothing due.
ReorderRule reorder_rule(const StructuredModel& model, const DeterministicPolicy& policy);

struct MachineSchedulingOptions {
  /// For each job: the chance that a period on a machine finishes it, and the cost of each period
  /// that begins with it unfinished.
  std::vector<double> finish_probabilities{0.5, 0.2, 0.8, 0.3, 0.4};
  std::vector<double> waiting_costs{2, 6, 1, 3, 4};
  /// Those beyond the number of jobs are left out.
  std::int64_t machines = 2;
};

/// Jobs of random length on equal machines, which may change jobs every period. The states are
/// "waiting_1" to "waiting_n", 0 or 1. The choices "machine_1" to "machine_m" are unfinished jobs
/// in rising order, after a 0 for each idle machine. It starts with all jobs waiting.
StructuredModel machine_scheduling(const MachineSchedulingOptions& options = {});

struct JobSequencingOptions {
  /// For each job. It costs its weight for each unit of time by which it ends after its due date.
  std::vector<double> durations{4, 2, 6, 3, 5};
  std::vector<double> due_dates{6, 4, 12, 5, 14};
  std::vector<double> weights{2, 1, 3, 4, 1};
};

/// Weighted tardiness on one machine, over a horizon of a step for each job. The states are those
/// of `machine_scheduling`, and the choice "job" is the next to run, or 0 when none is left.
StructuredModel job_sequencing(const JobSequencingOptions& options = {});

struct ResourceAllocationOptions {
  std::vector<std::int64_t> capacities{10, 10};
  /// For each kind of request: the units that it needs of each resource, what it pays, and its
  /// chance in a period. The chances may leave some over, for periods without a request.
  std::vector<std::vector<std::int64_t>> needs{{1, 0}, {0, 1}, {1, 1}, {1, 1}};
  std::vector<double> revenues{100, 120, 170, 400};
  std::vector<double> probabilities{0.3, 0.25, 0.25, 0.1};
};

/// Requests compete for resources over a finite horizon, as bookings do for the seats on flights.
/// The states are "left_1" to "left_n" and the "request", from 1, or 0 for none. The choice is
/// "accept", 0 or 1. It starts with everything left and no request.
StructuredModel resource_allocation(const ResourceAllocationOptions& options = {});

struct QueueControlOptions {
  /// For each class of customers. The costs are for each unit of time in the system.
  std::vector<double> arrival_rates{0.4, 0.5};
  std::vector<double> service_rates{1, 2};
  std::vector<double> holding_costs{1, 1.5};
  std::vector<double> admission_rewards{10, 6};
  /// Of each queue.
  std::int64_t capacity = 30;
};

/// One server with exponential times, which admits customers and may switch between them. The
/// states are "queue_1" to "queue_n". The choices are the class to "serve", and "admit_1" to
/// "admit_n". A step is a tick of a clock whose rate is the sum of the arrival rates and the
/// largest service rate; its reward is a rate, so the average is for each unit of time.
StructuredModel queue_control(const QueueControlOptions& options = {});

}  // namespace bellmanite::problems

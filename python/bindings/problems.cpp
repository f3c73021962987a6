#include "bellmanite/problems.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bellmanite/economic_problems.hpp"
#include "bellmanite/operations_problems.hpp"
#include "interruptible.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace problems;

/// An options struct whose `build` makes the problem.
template <class Options, class Model>
nb::class_<Options> def_problem(nb::module_& module, const char* name,
                                Model (*make)(const Options&)) {
  return nb::class_<Options>(module, name)
      .def(nb::init<>())
      .def("build", make, nb::call_guard<Interruptible>());
}

void bind_operations(nb::module_& module) {
  def_problem(module, "Inventory", &inventory)
      .def_rw("lead_time", &InventoryOptions::lead_time)
      .def_rw("mean_demand", &InventoryOptions::mean_demand)
      .def_rw("demand", &InventoryOptions::demand)
      .def_rw("fixed_cost", &InventoryOptions::fixed_cost)
      .def_rw("unit_cost", &InventoryOptions::unit_cost)
      .def_rw("holding_cost", &InventoryOptions::holding_cost)
      .def_rw("shortage_cost", &InventoryOptions::shortage_cost)
      .def_rw("max_stock", &InventoryOptions::max_stock)
      .def_rw("max_order", &InventoryOptions::max_order)
      .def_rw("max_backlog", &InventoryOptions::max_backlog);
  nb::class_<ReorderRule>(module, "ReorderRule")
      .def(nb::init<>())
      .def_rw("reorder_point", &ReorderRule::reorder_point)
      .def_rw("order_up_to", &ReorderRule::order_up_to);
  module.def("reorder_policy", [](const StructuredModel& model, ReorderRule rule) {
    return hand_over(reorder_policy(model, rule));
  });
  module.def("reorder_rule", [](const StructuredModel& model, const Input<ActionIndex>& policy) {
    return reorder_rule(model, copy_of(policy));
  });
  def_problem(module, "MachineScheduling", &machine_scheduling)
      .def_rw("finish_probabilities", &MachineSchedulingOptions::finish_probabilities)
      .def_rw("waiting_costs", &MachineSchedulingOptions::waiting_costs)
      .def_rw("machines", &MachineSchedulingOptions::machines);
  def_problem(module, "JobSequencing", &job_sequencing)
      .def_rw("durations", &JobSequencingOptions::durations)
      .def_rw("due_dates", &JobSequencingOptions::due_dates)
      .def_rw("weights", &JobSequencingOptions::weights);
  def_problem(module, "ResourceAllocation", &resource_allocation)
      .def_rw("capacities", &ResourceAllocationOptions::capacities)
      .def_rw("needs", &ResourceAllocationOptions::needs)
      .def_rw("revenues", &ResourceAllocationOptions::revenues)
      .def_rw("probabilities", &ResourceAllocationOptions::probabilities);
  def_problem(module, "QueueControl", &queue_control)
      .def_rw("arrival_rates", &QueueControlOptions::arrival_rates)
      .def_rw("service_rates", &QueueControlOptions::service_rates)
      .def_rw("holding_costs", &QueueControlOptions::holding_costs)
      .def_rw("admission_rewards", &QueueControlOptions::admission_rewards)
      .def_rw("capacity", &QueueControlOptions::capacity);
}

void bind_economies(nb::module_& module) {
  def_problem(module, "JobSearch", &job_search)
      .def_rw("wages", &JobSearchOptions::wages)
      .def_rw("probabilities", &JobSearchOptions::probabilities)
      .def_rw("benefit", &JobSearchOptions::benefit)
      .def_rw("separation", &JobSearchOptions::separation);
  def_problem(module, "Growth", &stochastic_growth)
      .def_rw("capital_share", &GrowthOptions::capital_share)
      .def_rw("depreciation", &GrowthOptions::depreciation)
      .def_rw("risk_aversion", &GrowthOptions::risk_aversion)
      .def_rw("discount", &GrowthOptions::discount)
      .def_rw("width", &GrowthOptions::width)
      .def_rw("points", &GrowthOptions::points)
      .def_rw("shocks", &GrowthOptions::shocks);
  def_problem(module, "Rbc", &rbc).def_rw("points", &RbcOptions::points);
  nb::class_<AiyagariMarket> market(module, "AiyagariMarket");
  def_array(market, "distribution", &AiyagariMarket::distribution);
  market.def_ro("interest", &AiyagariMarket::interest)
      .def_ro("wage", &AiyagariMarket::wage)
      .def_ro("capital", &AiyagariMarket::capital)
      .def_ro("supply", &AiyagariMarket::supply);
  def_problem(module, "Aiyagari", &aiyagari)
      .def_rw("interest", &AiyagariOptions::interest)
      .def_rw("capital_share", &AiyagariOptions::capital_share)
      .def_rw("depreciation", &AiyagariOptions::depreciation)
      .def_rw("risk_aversion", &AiyagariOptions::risk_aversion)
      .def_rw("min_assets", &AiyagariOptions::min_assets)
      .def_rw("max_assets", &AiyagariOptions::max_assets)
      .def_rw("points", &AiyagariOptions::points)
      .def_rw("labour", &AiyagariOptions::labour)
      .def("market", [](const AiyagariOptions& self, double discount, bool clears) {
        return watch(SolveOptions(), {}, [&](const SolveOptions& watched) {
          return clears ? aiyagari_equilibrium(self, discount, watched)
                        : aiyagari_market(self, discount, watched);
        });
      });
  def_problem(module, "BusEngines", &bus_engines)
      .def_rw("bins", &BusEnginesOptions::bins)
      .def_rw("replacement_cost", &BusEnginesOptions::replacement_cost)
      .def_rw("maintenance_cost", &BusEnginesOptions::maintenance_cost)
      .def_rw("jumps", &BusEnginesOptions::jumps);
}

}  // namespace

void bind_problems(nb::module_& module) {
  bind_operations(module);
  bind_economies(module);
  def_problem(module, "DeliveryRobot", &delivery_robot)
      .def_rw("elevator_full", &DeliveryRobotOptions::elevator_full)
      .def_rw("wait_cost", &DeliveryRobotOptions::wait_cost)
      .def_rw("ride_cost", &DeliveryRobotOptions::ride_cost)
      .def_rw("stairs_cost", &DeliveryRobotOptions::stairs_cost)
      .def_rw("delivery_reward", &DeliveryRobotOptions::delivery_reward);
  def_problem(module, "GridWorld", &grid_world)
      .def_rw("map", &GridWorldOptions::map)
      .def_rw("slip", &GridWorldOptions::slip)
      .def_rw("step_reward", &GridWorldOptions::step_reward)
      .def_rw("bump_reward", &GridWorldOptions::bump_reward)
      .def_rw("goal_reward", &GridWorldOptions::goal_reward)
      .def_rw("pit_reward", &GridWorldOptions::pit_reward)
      .def_rw("cliff_reward", &GridWorldOptions::cliff_reward)
      .def_rw("exit_rewards", &GridWorldOptions::exit_rewards)
      .def_rw("jump_rewards", &GridWorldOptions::jump_rewards);
  def_problem(module, "CarRental", &car_rental)
      .def_rw("max_cars", &CarRentalOptions::max_cars)
      .def_rw("max_move", &CarRentalOptions::max_move)
      .def_rw("mean_requests", &CarRentalOptions::mean_requests)
      .def_rw("mean_returns", &CarRentalOptions::mean_returns)
      .def_rw("rental_reward", &CarRentalOptions::rental_reward)
      .def_rw("move_cost", &CarRentalOptions::move_cost);
  def_problem(module, "Gambler", &gambler)
      .def_rw("goal", &GamblerOptions::goal)
      .def_rw("win_probability", &GamblerOptions::win_probability);
  def_problem(module, "Forest", &forest)
      .def_rw("num_states", &ForestOptions::num_states)
      .def_rw("wait_reward", &ForestOptions::wait_reward)
      .def_rw("cut_reward", &ForestOptions::cut_reward)
      .def_rw("fire_probability", &ForestOptions::fire_probability);
  def_problem(module, "Garnet", &garnet)
      .def_rw("num_states", &GarnetOptions::num_states)
      .def_rw("num_actions", &GarnetOptions::num_actions)
      .def_rw("branching", &GarnetOptions::branching)
      .def_rw("seed", &GarnetOptions::seed);
}

}  // namespace bellmanite::python

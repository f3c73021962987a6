#include "bellmanite/problems.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "topics.hpp"

namespace bellmanite::python {
namespace {

/// An options struct whose `build` makes the problem.
template <class Options>
nb::class_<Options> def_problem(nb::module_& module, const char* name,
                                Mdp (*make)(const Options&)) {
  return nb::class_<Options>(module, name)
      .def(nb::init<>())
      .def("build", make, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void bind_problems(nb::module_& module) {
  using namespace problems;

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

#include "bellmanite/builder.hpp"
#include "bellmanite/problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

Mdp delivery_robot(const DeliveryRobotOptions& options) {
  check_probability("elevator_full", options.elevator_full);
  check_finite("wait_cost", options.wait_cost);
  check_finite("ride_cost", options.ride_cost);
  check_finite("stairs_cost", options.stairs_cost);
  check_finite("delivery_reward", options.delivery_reward);

  MdpBuilder builder;
  builder.state("lobby").state("landing").state("elevator").state("office");
  for (const char* floor : {"lobby", "landing"}) {
    builder.add(floor, "call_elevator", floor, options.elevator_full, -options.wait_cost);
    builder.add(floor, "call_elevator", "elevator", 1 - options.elevator_full, -options.wait_cost);
  }
  builder.add("lobby", "take_stairs", "landing", 1, -options.stairs_cost);
  builder.add("landing", "take_stairs", "office", 1, options.delivery_reward - options.stairs_cost);
  builder.add("elevator", "ride", "office", 1, options.delivery_reward - options.ride_cost);
  return builder.start("lobby").add_to_set("goal", "office").build();
}

}  // namespace bellmanite::problems

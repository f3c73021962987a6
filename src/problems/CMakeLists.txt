bellmanite_layer(
  problems
  SOURCES bus_engines.cpp
          car_rental.cpp
          delivery_robot.cpp
          forest.cpp
          gambler.cpp
          garnet.cpp
          grid_map.cpp
          grid_world.cpp
          inventory.cpp
          job_search.cpp
          parameters.cpp
          queue_control.cpp
          resource_allocation.cpp
          savings.cpp
          scheduling.cpp
          perishable/de_moor.cpp
          perishable/hendrix.cpp
          perishable/mirjalili.cpp
  USES model analysis structured economics)

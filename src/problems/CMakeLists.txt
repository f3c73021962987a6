bellmanite_layer(problems
  SOURCES car_rental.cpp delivery_robot.cpp forest.cpp gambler.cpp garnet.cpp grid_map.cpp
          grid_world.cpp parameters.cpp
  USES model)

bellmanite_layer(problems
  SOURCES car_rental.cpp delivery_robot.cpp forest.cpp gambler.cpp garnet.cpp grid_map.cpp
          grid_world.cpp parameters.cpp
          perishable/de_moor.cpp perishable/hendrix.cpp perishable/mirjalili.cpp
  USES model structured)

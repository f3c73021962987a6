bellmanite_layer(
  grid
  SOURCES closed_loop.cpp grid.cpp
  USES base)

bellmanite_layer(
  halo
  SOURCES distributed_operator.cpp halo.cpp rim.cpp
  USES base kernels model backends)

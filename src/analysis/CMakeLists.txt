bellmanite_layer(
  analysis
  SOURCES episodes.cpp statistics.cpp
  USES base kernels model backends solvers)

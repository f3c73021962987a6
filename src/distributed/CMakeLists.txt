bellmanite_layer(
  distributed
  SOURCES distributed_mdp.cpp distributed_solve.cpp replicated.cpp
  USES solvers)

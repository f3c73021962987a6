bellmanite_layer(
  economics
  SOURCES continuous_choice.cpp domain.cpp markov_chain.cpp mixed_chain.cpp savings.cpp soft.cpp
  USES base kernels model backends solvers)

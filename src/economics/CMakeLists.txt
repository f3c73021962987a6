bellmanite_layer(
  economics
  SOURCES beliefs.cpp
          budget.cpp
          continuous_choice.cpp
          domain.cpp
          markov_chain.cpp
          mixed_chain.cpp
          savings.cpp
          soft.cpp
  USES base kernels model backends solvers structured)

bellmanite_layer(lqr
  SOURCES algebraic.cpp diagnosis.cpp differential.cpp eigenvalues.cpp expansion.cpp finite.cpp
          flow.cpp ilqr.cpp limited_step.cpp lqr.cpp problem.cpp simulation.cpp spectrum.cpp
          system.cpp
  USES base dense)

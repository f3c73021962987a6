bellmanite_layer(
  hjb
  SOURCES control_search.cpp
          density.cpp
          feedback.cpp
          grid_model.cpp
          hamiltonian.cpp
          long_steps.cpp
          problem.cpp
          rules.cpp
          simulation.cpp
          solve.cpp
          stage.cpp
          stage_solver.cpp
          stencil.cpp
  USES base kernels model backends solvers analysis grid)

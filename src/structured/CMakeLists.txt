bellmanite_layer(
  structured
  SOURCES builder.cpp
          cpu_passes.cpp
          criterion.cpp
          device_stages.cpp
          digest.cpp
          domain.cpp
          draws.cpp
          expand.cpp
          flat_guess.cpp
          memory.cpp
          model.cpp
          paths.cpp
          plan.cpp
          product_solver.cpp
          schedule.cpp
          searched_choice.cpp
          simulation.cpp
          solution.cpp
          solve.cpp
          steps.cpp
          structure.cpp
          structured_operator.cpp
          support.cpp
          tables.cpp
          walker.cpp
  USES base kernels model backends solvers analysis)

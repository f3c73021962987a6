bellmanite_layer(
  solvers
  SOURCES backward_induction.cpp
          bellman.cpp
          checks.cpp
          discounted.cpp
          inexact_policy_iteration.cpp
          local_bounds.cpp
          solution.cpp
          solve.cpp
          span_bounds.cpp
          stages.cpp
          textbook_methods.cpp
          tolerance.cpp
  USES base kernels model backends)
target_compile_options(bellmanite_solvers PRIVATE -fopenmp-simd)

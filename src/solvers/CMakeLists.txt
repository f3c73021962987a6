bellmanite_layer(
  solvers
  SOURCES backward_induction.cpp
          bellman.cpp
          bound_search.cpp
          checkpoint/checkpoint.cpp
          checkpoint/digest.cpp
          checkpoint/owned_file.cpp
          checks.cpp
          decisions.cpp
          discounted.cpp
          inexact_policy_iteration.cpp
          local_bounds.cpp
          solution.cpp
          solve.cpp
          span_bounds.cpp
          stages.cpp
          textbook_methods.cpp
          timing.cpp
          tolerance.cpp
          undiscounted/average.cpp
          undiscounted/gain.cpp
          undiscounted/gain_by_elimination.cpp
          undiscounted/part.cpp
          undiscounted/questions.cpp
          undiscounted/reach_within.cpp
          undiscounted/total.cpp
          undiscounted/transient_by_differences.cpp
          undiscounted/transient_by_elimination.cpp
          undiscounted/transient_by_enumeration.cpp
          undiscounted/transient_by_iteration.cpp
          undiscounted/transient_by_sweeps.cpp
          undiscounted/triage.cpp
  USES base kernels model backends backend_choice)
target_compile_options(bellmanite_solvers PRIVATE -fopenmp-simd)

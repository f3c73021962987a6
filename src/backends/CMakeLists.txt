bellmanite_layer(
  backends
  SOURCES absorbing_chain.cpp
          operator.cpp
          cpu/ceilings.cpp
          cpu/cpu_operator.cpp
          cpu/greedy_backup.cpp
          cpu/marching.cpp
          cpu/neighbourhoods.cpp
          cpu/shape_table.cpp
          cpu/stencils.cpp
          cpu/sweeps.cpp
          cpu/linear/aggregation.cpp
          cpu/linear/elimination.cpp
          cpu/linear/fill_order.cpp
          cpu/linear/flow_matrix.cpp
          cpu/linear/incomplete_factors.cpp
          cpu/linear/iterations.cpp
          cpu/linear/multilevel.cpp
          cpu/linear/orders.cpp
          cpu/linear/policy_solver.cpp
          cpu/linear/relaxation.cpp
          cpu/linear/single_sweeps.cpp
  USES base kernels model)
# For the reductions in `#pragma omp simd` alone; no OpenMP runtime is linked.
target_compile_options(bellmanite_backends PRIVATE -fopenmp-simd)

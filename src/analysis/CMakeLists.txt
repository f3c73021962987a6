bellmanite_layer(
  analysis
  SOURCES chain.cpp
          course.cpp
          discount_sweep.cpp
          episodes.cpp
          long_run.cpp
          occupancy.cpp
          receipts.cpp
          simulation.cpp
          statistics.cpp
          visits.cpp
  USES base kernels model backends solvers)
target_compile_options(bellmanite_analysis PRIVATE -fopenmp-simd)

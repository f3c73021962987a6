bellmanite_layer(
  level_set
  SOURCES calls.cpp evolution.cpp reachable_set.cpp runs.cpp signed_distance.cpp steering.cpp
          tabulation.cpp
  KERNELS .
  USES base grid kernels)
target_compile_options(bellmanite_level_set PRIVATE -ffp-contract=fast)

bellmanite_layer(dense SOURCES algebra.cpp lu.cpp matrix.cpp wide.cpp KERNELS . USES base kernels)
# Sums that carry their rounding errors must be rounded exactly as they are written.
target_compile_options(bellmanite_dense PRIVATE -ffp-contract=off)

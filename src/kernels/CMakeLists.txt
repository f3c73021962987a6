bellmanite_layer(kernels SOURCES dispatch.cpp KERNELS . USES base)
target_compile_options(bellmanite_kernels PRIVATE -ffp-contract=fast)

bellmanite_layer(network SOURCES adam.cpp network.cpp KERNELS . USES base kernels)
target_compile_options(bellmanite_network PRIVATE -ffp-contract=fast)

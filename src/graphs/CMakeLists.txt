bellmanite_layer(graphs SOURCES dimacs.cpp graph.cpp shortest_paths.cpp USES base formats)

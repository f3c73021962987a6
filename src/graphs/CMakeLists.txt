bellmanite_layer(graphs SOURCES dimacs.cpp graph.cpp orders.cpp shortest_paths.cpp USES base formats)

bellmanite_layer(backend_choice SOURCES choice.cpp USES backends cuda halo)

bellmanite_layer(base SOURCES buffer.cpp monitor.cpp names.cpp refuse.cpp team.cpp)

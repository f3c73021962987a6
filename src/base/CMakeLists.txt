bellmanite_layer(base SOURCES buffer.cpp monitor.cpp names.cpp ranks.cpp refuse.cpp team.cpp)

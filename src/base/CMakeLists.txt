bellmanite_layer(base SOURCES buffer.cpp cancellation.cpp monitor.cpp names.cpp ranges.cpp ranks.cpp
  refuse.cpp team.cpp)

bellmanite_layer(
  search
  SOURCES board_game.cpp
          exact.cpp
          game.cpp
          live_game.cpp
          match.cpp
          planner.cpp
          self_play/agent.cpp
          self_play/alpha_zero.cpp
          self_play/brain.cpp
          self_play/mu_zero.cpp
          self_play/replay.cpp
          self_play/table.cpp
          self_play/training.cpp
          simulator_game.cpp
          structured_game.cpp
          tree.cpp
  USES base kernels network model structured learn)

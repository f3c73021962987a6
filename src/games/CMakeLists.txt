bellmanite_layer(
  games
  SOURCES call.cpp
          deviations.cpp
          game.cpp
          game_model.cpp
          game_path.cpp
          induced.cpp
          lookahead.cpp
          matrix_game.cpp
          minimax.cpp
          minimax_q.cpp
          nash.cpp
          path.cpp
          soccer.cpp
          stage_equations.cpp
          stage_games.cpp
          zero_sum.cpp
  USES base kernels model backends solvers dense)

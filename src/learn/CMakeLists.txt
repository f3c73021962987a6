bellmanite_layer(
  learn
  SOURCES actor.cpp
          agent.cpp
          classic_control.cpp
          environment.cpp
          exact_prediction.cpp
          features.cpp
          fitted_control.cpp
          grader.cpp
          learner.cpp
          linear.cpp
          linear_prediction.cpp
          linear_sarsa.cpp
          logged.cpp
          model_simulator.cpp
          normal_equations.cpp
          option_learning.cpp
          option_model.cpp
          option_set.cpp
          pairs.cpp
          planning.cpp
          q_table.cpp
          tabular_prediction.cpp
          td_control.cpp
          textbook_models.cpp
          value_function.cpp
  USES base kernels model backends solvers analysis problems)

bellmanite_layer(
  model
  SOURCES builder.cpp derived.cpp from_pairs.cpp graph.cpp from_tables.cpp grouping.cpp labels.cpp mdp.cpp policy_model.cpp sampler.cpp selection.cpp shapes.cpp
          tidy_pairs.cpp transitions.cpp
  USES base kernels)
# ExactSum counts on each product being rounded on its own.
target_compile_options(bellmanite_model PRIVATE -ffp-contract=off)

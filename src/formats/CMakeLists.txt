bellmanite_layer(
  formats
  SOURCES actions.cpp cassandra_reader.cpp cassandra_table.cpp cassandra_writer.cpp choices.cpp drn_reader.cpp
          drn_writer.cpp explicit_lines.cpp explicit_reader.cpp explicit_writer.cpp export.cpp model_file.cpp
          names.cpp petsc_reader.cpp scanner.cpp
  USES base model)

bellmanite_layer(alignment
  SOURCES aligner.cpp alphabet.cpp fasta.cpp many.cpp pair.cpp pair_hmm.cpp path.cpp scoring.cpp
          substitution_matrix.cpp traceback.cpp
  KERNELS kernels
  USES base kernels)

bellmanite_layer(
  hmm
  SOURCES batch.cpp baum_welch.cpp guess.cpp inference.cpp model.cpp sample.cpp tables.cpp trellis.cpp
  KERNELS kernels
  USES base kernels)
target_compile_options(bellmanite_hmm PRIVATE -ffp-contract=fast)

set(sources dispatch.cpp portable.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND sources avx2.cpp avx512.cpp)
  set_source_files_properties(avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(
    avx512.cpp PROPERTIES COMPILE_OPTIONS
                          "-mavx512f;-mavx512dq;-mavx512vl;-mavx512bw;-mfma;-mprefer-vector-width=512")
endif()
bellmanite_layer(kernels SOURCES ${sources} USES base)
target_compile_options(bellmanite_kernels PRIVATE -ffp-contract=fast)

bellmanite_layer(
  cuda
  SOURCES device.cpp device_operator.cpp device_solver.cpp emulated_device.cpp flat_model.cpp
  USES base kernels model)

if(BELLMANITE_HAS_CUDA)
  # A target of its own, since nvcc does not take the C++ compiler's options.
  add_library(bellmanite_cuda_device OBJECT cuda_device.cu)
  target_include_directories(bellmanite_cuda_device PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                            ${PROJECT_SOURCE_DIR}/src)
  # The kernels share constexpr functions with the host.
  target_compile_options(bellmanite_cuda_device PRIVATE --expt-relaxed-constexpr
                                                        "$<$<CONFIG:>:-O3;-DNDEBUG>")
  set_target_properties(bellmanite_cuda_device PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # CMake knows that nvcc has C++20 only since 3.25.2.
  if(cuda_std_20 IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(bellmanite_cuda_device PRIVATE cuda_std_20)
  else()
    target_compile_options(bellmanite_cuda_device PRIVATE -std=c++20)
  endif()
  target_sources(bellmanite PRIVATE $<TARGET_OBJECTS:bellmanite_cuda_device>)
  # The static runtime loads the driver only when a GPU is asked for.
  target_link_libraries(bellmanite PRIVATE CUDA::cudart_static)
  target_compile_definitions(bellmanite_cuda PRIVATE BELLMANITE_WITH_CUDA)
endif()

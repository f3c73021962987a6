bellmanite_layer(
  cuda
  SOURCES device.cpp device_operator.cpp device_solver.cpp emulated_device.cpp flat_model.cpp
  USES base kernels model backends)

if(BELLMANITE_HAS_CUDA)
  # CMake knows that nvcc has C++20 only since 3.25.2, so the flag is ours, and it must add none.
  cmake_policy(SET CMP0128 NEW)
  unset(CMAKE_CUDA_STANDARD)
  # A target of its own, since nvcc does not take the C++ compiler's options.
  add_library(bellmanite_cuda_device OBJECT cuda_device.cu)
  target_include_directories(bellmanite_cuda_device PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                            ${PROJECT_SOURCE_DIR}/src)
  # The kernels share constexpr functions with the host.
  target_compile_options(bellmanite_cuda_device PRIVATE -std=c++20 --expt-relaxed-constexpr
                                                        "$<$<CONFIG:>:-O3;-DNDEBUG>")
  set_target_properties(bellmanite_cuda_device PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(bellmanite PRIVATE $<TARGET_OBJECTS:bellmanite_cuda_device>)
  # The static runtime loads the driver only when a GPU is asked for.
  target_link_libraries(bellmanite PRIVATE CUDA::cudart_static)
  target_compile_definitions(bellmanite_cuda PRIVATE BELLMANITE_WITH_CUDA)
endif()

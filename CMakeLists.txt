cmake_minimum_required(VERSION 3.21)
project(bellmanite VERSION 0.1.0 LANGUAGES CXX)

option(BELLMANITE_BUILD_TESTS "Build the C++ tests" OFF)
option(BELLMANITE_BUILD_PYTHON "Build the Python extension" OFF)
option(BELLMANITE_CUDA "Build the CUDA back end, if nvcc is found" ON)
option(BELLMANITE_MPI "Add the target bellmanite::mpi" OFF)
option(BELLMANITE_UNITY_BUILD "Compile each layer as one unit, in a quarter of the time" ON)
set(BELLMANITE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)

if(BELLMANITE_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  include(cmake/mpi.cmake)
endif()

if(BELLMANITE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

# For `./dev bench features`.
if(PROJECT_IS_TOP_LEVEL AND EXISTS ${PROJECT_SOURCE_DIR}/benchmarks)
  add_executable(feature_jobs EXCLUDE_FROM_ALL benchmarks/features/jobs.cpp)
  target_link_libraries(feature_jobs PRIVATE bellmanite)
endif()

# A wheel leaves these files out: it takes only the install component "python".
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(BELLMANITE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()

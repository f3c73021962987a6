cmake_minimum_required(VERSION 3.21)
project(machine LANGUAGES CXX)

set(BELLMANITE_GIT_URL "" CACHE STRING "Build Bellmanite from here, instead of finding it installed")
set(BELLMANITE_GIT_TAG main CACHE STRING "The branch, tag or commit to build")

if(BELLMANITE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(bellmanite GIT_REPOSITORY ${BELLMANITE_GIT_URL} GIT_TAG ${BELLMANITE_GIT_TAG})
  FetchContent_MakeAvailable(bellmanite)
else()
  find_package(bellmanite REQUIRED)
endif()

add_executable(machine machine.cpp)
target_link_libraries(machine PRIVATE bellmanite::bellmanite)

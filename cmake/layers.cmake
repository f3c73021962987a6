# The compiler settings of all our own code.
function(bellmanite_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-psabi)
  # A parent project without a build type still gets a fast solver.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
  if(BELLMANITE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${BELLMANITE_SANITIZE}
                                             -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${BELLMANITE_SANITIZE})
  endif()
endfunction()

# One layer of the library. Its objects go into the `bellmanite` archive.
function(bellmanite_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "SOURCES;USES")
  set(target bellmanite_${name})
  add_library(${target} OBJECT ${LAYER_SOURCES})
  bellmanite_configure(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                              ${PROJECT_SOURCE_DIR}/src)
  # The bounds count roundings, so a parent project's -ffast-math must not reach this code.
  target_compile_options(${target} PRIVATE -fno-fast-math -fno-math-errno)
  list(TRANSFORM LAYER_USES PREPEND bellmanite_)
  target_link_libraries(${target} PUBLIC ${LAYER_USES} PRIVATE Eigen3::Eigen fmt::fmt-header-only)
  target_sources(bellmanite PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# The compiler settings of all our own code.
function(bellmanite_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-psabi)
  # A parent project without a build type still gets a fast solver.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
  if(BELLMANITE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    # GCC takes each included source for a header, where a local type would be a mistake.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(BELLMANITE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${BELLMANITE_SANITIZE}
                                             -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${BELLMANITE_SANITIZE})
  endif()
endfunction()

# Adds portable.cpp, avx2.cpp and avx512.cpp of a folder, each built for its instruction set.
function(bellmanite_add_kernels target folder)
  set(sets portable)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    list(APPEND sets avx2 avx512)
  endif()
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
  foreach(set ${sets})
    cmake_path(SET source NORMALIZE ${folder}/${set}.cpp)
    target_sources(${target} PRIVATE ${source})
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${flags_${set}}"
                                                     SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
  set_property(GLOBAL APPEND PROPERTY BELLMANITE_KERNEL_TARGETS ${target})
endfunction()

# One layer of the library. Its objects go into the `bellmanite` archive.
function(bellmanite_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "KERNELS" "SOURCES;USES")
  set(target bellmanite_${name})
  add_library(${target} OBJECT ${LAYER_SOURCES})
  if(DEFINED LAYER_KERNELS)
    bellmanite_add_kernels(${target} ${LAYER_KERNELS})
  endif()
  bellmanite_configure(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                              ${PROJECT_SOURCE_DIR}/src)
  # The bounds count roundings, so a parent project's -ffast-math must not reach this code.
  target_compile_options(${target} PRIVATE -fno-fast-math -fno-math-errno)
  list(TRANSFORM LAYER_USES PREPEND bellmanite_)
  target_link_libraries(${target} PUBLIC ${LAYER_USES} PRIVATE Eigen3::Eigen fmt::fmt-header-only)
  target_sources(bellmanite PRIVATE $<TARGET_OBJECTS:${target}>)
  # For tests/python/test_layers.py.
  set_property(GLOBAL APPEND_STRING PROPERTY BELLMANITE_LAYERS
               "${target}|${CMAKE_CURRENT_SOURCE_DIR}|${LAYER_USES}|$<TARGET_OBJECTS:${target}>\n")
endfunction()

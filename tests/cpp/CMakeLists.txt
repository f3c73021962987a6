find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  bellmanite_configure(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE bellmanite GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endforeach()
# It includes private headers that refuse input.
target_link_libraries(network_test PRIVATE fmt::fmt-header-only)

foreach(layer kernels network)
  get_target_property(kernel_sources bellmanite_${layer} SOURCES)
  foreach(set Avx2 Avx512)
    string(TOLOWER ${set} name)
    if(${name}.cpp IN_LIST kernel_sources)
      add_test(
        NAME KernelSymbols.${layer}.${set}
        COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:bellmanite_${layer}>"
                -DNAME=${name} -DTABLE=${layer}::k${set} -P
                ${CMAKE_CURRENT_SOURCE_DIR}/kernel_symbols.cmake)
    endif()
  endforeach()
endforeach()

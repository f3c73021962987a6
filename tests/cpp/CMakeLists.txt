find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  bellmanite_configure(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE bellmanite fmt::fmt-header-only GTest::gmock
                                        GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endforeach()

get_property(kernel_targets GLOBAL PROPERTY BELLMANITE_KERNEL_TARGETS)
foreach(target ${kernel_targets})
  add_test(NAME KernelSymbols.${target}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:${target}>" -P
                   ${CMAKE_CURRENT_SOURCE_DIR}/kernel_symbols.cmake)
endforeach()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${bindings})
# nanobind optimises for size, and this file has loops over every row of a table.
set_source_files_properties(bindings/table_columns.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_include_directories(_core PRIVATE bindings)
bellmanite_configure(_core)
target_compile_definitions(_core PRIVATE BELLMANITE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE bellmanite::bellmanite)

install(TARGETS _core LIBRARY DESTINATION bellmanite COMPONENT python)

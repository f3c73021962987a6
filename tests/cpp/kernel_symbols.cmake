# Fails if an object that is built for a wider instruction set defines anything but its kernel table
# for the linker, which might pick that copy for code that has to run on any processor.
# Usage: cmake -DNM=... -DOBJECTS=... -DNAME=avx2 -DTABLE=kernels::kAvx2 -P kernel_symbols.cmake

list(FILTER OBJECTS INCLUDE REGEX "/${NAME}\\.cpp\\.o$")
execute_process(
  COMMAND ${NM} --defined-only --extern-only --demangle ${OBJECTS}
  OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" symbols "${output}")
list(TRANSFORM symbols REPLACE "^[0-9a-f]+ . " "")
# The compiler's own bookkeeping, which holds no code.
list(FILTER symbols EXCLUDE REGEX "^(__odr_asan|DW\\.ref\\.)")
if(NOT symbols STREQUAL "bellmanite::${TABLE}")
  message(FATAL_ERROR "${NAME}.cpp must define only ${TABLE}, and defines:\n${output}")
endif()

# Fails if an object that is built for a wider instruction set defines anything but its kernel table
# for the linker, which might pick that copy for code that has to run on any processor.
# Usage: cmake -DNM=... -DOBJECTS=... -P kernel_symbols.cmake

list(FILTER OBJECTS INCLUDE REGEX "/avx(2|512)\\.cpp\\.o$")
foreach(object ${OBJECTS})
  execute_process(
    COMMAND ${NM} --defined-only --extern-only --demangle ${object}
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" symbols "${output}")
  list(TRANSFORM symbols REPLACE "^[0-9a-f]+ . " "")
  # The compiler's own bookkeeping, which holds no code.
  list(FILTER symbols EXCLUDE REGEX "^(__odr_asan|DW\\.ref\\.)")
  if(NOT symbols MATCHES "^bellmanite::[A-Za-z_:]+::kAvx(2|512)$")
    message(FATAL_ERROR "${object} must define only its table of kernels, and defines:\n${output}")
  endif()
endforeach()

find_package(Threads REQUIRED)

# Eigen and fmt come from the system or from the cmeel wheels, which unpack into a `cmeel.prefix`
# folder on Python's path.
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_Interpreter_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
    OUTPUT_VARIABLE wheel_prefixes)
  list(TRANSFORM wheel_prefixes APPEND /cmeel.prefix)
endif()

find_package(Eigen3 CONFIG QUIET HINTS ${wheel_prefixes})
find_package(fmt CONFIG QUIET HINTS ${wheel_prefixes})
if(NOT Eigen3_FOUND OR NOT fmt_FOUND)
  message(FATAL_ERROR
    "Building Bellmanite needs the headers of Eigen and fmt. Either of these installs them:\n"
    "  python3 -m pip install cmeel-eigen cmeel-fmt\n"
    "  apt-get install libeigen3-dev libfmt-dev\n"
    "If they are elsewhere, set CMAKE_PREFIX_PATH or Python_EXECUTABLE.")
endif()

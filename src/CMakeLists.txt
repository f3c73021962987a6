add_library(bellmanite STATIC)
add_library(bellmanite::bellmanite ALIAS bellmanite)
bellmanite_configure(bellmanite)
target_include_directories(bellmanite PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:include>)
target_link_libraries(bellmanite PRIVATE Threads::Threads)

# Each layer uses only those above it.
add_subdirectory(base)
add_subdirectory(kernels)
add_subdirectory(model)
add_subdirectory(backends)
add_subdirectory(solvers)
add_subdirectory(formats)
add_subdirectory(analysis)
add_subdirectory(structured)
add_subdirectory(economics)
add_subdirectory(problems)
add_subdirectory(learn)

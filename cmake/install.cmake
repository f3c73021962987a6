include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bellmanite)
set(version_file ${PROJECT_BINARY_DIR}/bellmanite-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)

install(TARGETS bellmanite EXPORT bellmanite-targets)
install(DIRECTORY include/bellmanite DESTINATION include)
install(EXPORT bellmanite-targets NAMESPACE bellmanite:: DESTINATION ${package_dir})
set(config_file ${PROJECT_BINARY_DIR}/bellmanite-config.cmake)
configure_file(cmake/bellmanite-config.cmake ${config_file} @ONLY)
install(FILES ${config_file} cmake/mpi.cmake ${version_file} DESTINATION ${package_dir})

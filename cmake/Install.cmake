# `cmake --install` and `cpack`: the program, the library, its headers, and the files by which other builds find it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)

if(SLUICE_BUILD_CLI)
  install(TARGETS sluice_cli)
endif()
install(TARGETS sluice EXPORT sluice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(SLUICE_HAS_MPI)
  install(TARGETS sluice_mpi EXPORT sluice)
endif()
install(DIRECTORY solver/include/ solver/bindings/include/ runtime/include/ TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)

# The library's own dependencies are private, so the list of targets is all the package needs.
install(EXPORT sluice NAMESPACE sluice:: FILE sluice-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sluice-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sluice.pc.in sluice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sluice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The sluice developers")
set(CPACK_PACKAGE_DESCRIPTION "The sluice program, and libsluice with its C++, C and Eigen headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

# `cmake --install` and `cpack`: the program, the library, its headers, and the files by which other builds find it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)

if(SLUICE_BUILD_CLI)
  install(TARGETS sluice_cli sluice_predict)
endif()
install(TARGETS sluice EXPORT sluice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# libsluice holds the runtime, so that a program which uses both has one copy of it.
add_library(sluice_installed_runtime INTERFACE)
target_link_libraries(sluice_installed_runtime INTERFACE sluice)
set_target_properties(sluice_installed_runtime PROPERTIES EXPORT_NAME runtime)
install(TARGETS sluice_installed_runtime EXPORT sluice)
if(SLUICE_HAS_MPI)
  install(TARGETS sluice_mpi EXPORT sluice)
endif()
foreach(plugin sluice_ma97 sluice_petsc)
  if(TARGET ${plugin})
    install(TARGETS ${plugin} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
install(DIRECTORY solver/include/ solver/bindings/include/ runtime/include/ TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)

install(EXPORT sluice NAMESPACE sluice:: FILE sluice-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/sluice-config.cmake.in sluice-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sluice-config.cmake ${PROJECT_BINARY_DIR}/sluice-config-version.cmake
  cmake/sluice-fortran.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sluice.pc.in sluice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sluice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The sluice developers")
set(CPACK_PACKAGE_DESCRIPTION "The sluice program, and libsluice with its C++, C, Fortran and Eigen interfaces.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

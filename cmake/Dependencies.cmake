# Finds the system packages. Sets SLUICE_HAS_CUDA, SLUICE_HAS_MPI and SLUICE_HAS_SCOTCH.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
# From version 12 on, <fmt/core.h> has fmt::format only on request. <fmt/format.h> would slow the build with older ones.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
if(SLUICE_BUILD_CLI)
  find_package(nlohmann_json REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(LibArchive REQUIRED)
  pkg_check_modules(matio matio)
endif()
if(SLUICE_BUILD_TESTS)
  find_package(Eigen3 REQUIRED NO_MODULE)  # With a version, Eigen would accept only that major one.
  if(Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "The tests need Eigen 3.4 or later, and this is ${Eigen3_VERSION}")
  endif()
endif()

# Imports a library that ships neither a CMake package nor a pkg-config file, as system::<name>.
function(sluice_import name header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES suitesparse REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
sluice_import(metis metis.h)
sluice_import(amd amd.h)
sluice_import(btf btf.h)

include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

set(SLUICE_HAS_MPI OFF)
if(SLUICE_MPI)
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    set(SLUICE_HAS_MPI ON)
  elseif(NOT SLUICE_MPI STREQUAL AUTO)
    message(FATAL_ERROR "SLUICE_MPI is ON, but no MPI was found")
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Scotch.cmake)

message(STATUS "sluice back ends: CUDA ${SLUICE_HAS_CUDA}, MPI ${SLUICE_HAS_MPI}, PT-Scotch ${SLUICE_HAS_SCOTCH}")

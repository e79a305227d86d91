# What the C and the Python interface share.
add_library(sluice_untyped STATIC named.cpp untyped_ranks.cpp untyped_solver.cpp)
target_include_directories(sluice_untyped PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice_untyped PUBLIC sluice::solver PRIVATE sluice::runtime)
sluice_configure(sluice_untyped)
sluice_compile_by_folder(sluice_untyped)

# libsluice, the library that users link. The objects are named so that it has all the C++ interfaces too.
add_library(sluice SHARED c_batch.cpp c_factors.cpp c_interface.cpp c_ranks.cpp
  $<TARGET_OBJECTS:sluice_runtime> $<TARGET_OBJECTS:sluice_solver>)
add_library(sluice::sluice ALIAS sluice)
target_include_directories(sluice PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/solver/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_compile_definitions(sluice PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice PRIVATE sluice_untyped)
configure_file(exports.map exports.map @ONLY)
target_link_options(sluice PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
# The soname is that of the C interface. The C++ symbols carry a version of their own.
set_target_properties(sluice PROPERTIES
  VERSION 1.${PROJECT_VERSION} SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
sluice_configure(sluice)
sluice_fix_search_path(sluice $ORIGIN)  # for libsluice_mpi

include(${PROJECT_SOURCE_DIR}/cmake/sluice-fortran.cmake)
sluice_add_fortran_module(${CMAKE_CURRENT_SOURCE_DIR}/include)

if(SLUICE_PYTHON)
  add_subdirectory(python)
endif()

# What the C and the Python interface share.
add_library(sluice_untyped STATIC named.cpp untyped_solver.cpp)
target_include_directories(sluice_untyped PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice_untyped PUBLIC sluice::solver)
sluice_configure(sluice_untyped)
sluice_compile_by_folder(sluice_untyped)

# libsluice, the library that users link. The objects are named so that it has all the C++ interfaces too.
add_library(sluice SHARED c_interface.cpp $<TARGET_OBJECTS:sluice_runtime> $<TARGET_OBJECTS:sluice_solver>)
add_library(sluice::sluice ALIAS sluice)
target_include_directories(sluice PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/solver/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_compile_definitions(sluice PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice PRIVATE sluice_untyped)
target_link_options(sluice PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The structs of the C++ interface may grow with each minor release.
set_target_properties(sluice PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
sluice_configure(sluice)
sluice_fix_search_path(sluice)

if(SLUICE_PYTHON)
  add_subdirectory(python)
endif()

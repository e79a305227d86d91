cmake_minimum_required(VERSION 3.22)
project(sluice VERSION 0.1.0 DESCRIPTION "A sparse direct LU solver on its own task runtime" LANGUAGES C CXX)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(matrices)
add_subdirectory(solver)
add_subdirectory(scripts/bench)

if(SLUICE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Builds against an installed sluice, or as a part of sluice's own tests.
cmake_minimum_required(VERSION 3.22)
project(sluice_examples C CXX)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

if(TARGET sluice::sluice)
  sluice_add_fortran_module(${sluice_SOURCE_DIR}/solver/bindings/include)
else()
  find_package(sluice REQUIRED)
endif()
enable_testing()

function(add_example name source)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE sluice::sluice ${ARGN})
  add_test(NAME example.${name} COMMAND example_${name})
endfunction()

add_example(newton newton.cpp)
add_example(c bridge.c m)

find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
  add_example(eigen heat.cpp Eigen3::Eigen)
endif()

if(TARGET sluice::fortran)
  add_example(fortran bridge.f90 sluice::fortran)
endif()

find_package(MPI QUIET COMPONENTS C)
if(TARGET sluice::mpi AND MPI_C_FOUND)
  add_executable(example_mpi row_blocks.cpp)
  target_link_libraries(example_mpi PRIVATE sluice::sluice sluice::mpi MPI::MPI_C)
  add_test(NAME example.mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:example_mpi>)
  set_property(TEST example.mpi PROPERTY ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
endif()

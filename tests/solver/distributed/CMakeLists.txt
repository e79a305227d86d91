sluice_test(distributed SOURCES mapping_test.cpp row_blocks_test.cpp team_test.cpp LIBRARIES sluice_test_systems)
sluice_mpi_test(distributed 1 2 3 4 5)

if(SLUICE_HAS_MPI)
  add_executable(test_lifetimes lifetimes.cpp)
  target_link_libraries(test_lifetimes PRIVATE sluice::solver sluice::mpi GTest::gtest)
  sluice_configure_test(test_lifetimes)
  sluice_mpi_test(lifetimes 4)
endif()

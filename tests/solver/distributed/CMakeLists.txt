sluice_test(distributed SOURCES flow_test.cpp mapping_test.cpp row_blocks_test.cpp shared_ordering_test.cpp
  spread_test.cpp team_test.cpp LIBRARIES sluice_test_systems)
sluice_mpi_test(distributed 1 2 3 4 5)
sluice_test(predict SOURCES predict_test.cpp LIBRARIES sluice_predictor sluice::matrices sluice_test_support)

if(SLUICE_HAS_MPI)
  add_executable(test_lifetimes lifetimes.cpp)
  target_link_libraries(test_lifetimes PRIVATE sluice::solver sluice::mpi GTest::gtest)
  sluice_configure_test(test_lifetimes)
  sluice_mpi_test(lifetimes 4)
endif()

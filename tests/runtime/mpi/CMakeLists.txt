sluice_test(runtime_ranks SOURCES binding_test.cpp communicator_test.cpp LIBRARIES sluice_test_support)
sluice_mpi_test(runtime_ranks 1 2 3 4 5)

sluice_test(uses SOURCES devices_test.cpp ranks_test.cpp LIBRARIES sluice_test_systems)
sluice_mpi_test(uses 3)

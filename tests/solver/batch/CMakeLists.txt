sluice_test(batch SOURCES batch_test.cpp LIBRARIES sluice_test_systems)

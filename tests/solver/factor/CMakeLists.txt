sluice_test(factors SOURCES factors_test.cpp LIBRARIES sluice_test_systems)

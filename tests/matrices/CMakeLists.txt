sluice_test(matrices SOURCES generate_test.cpp LIBRARIES sluice::matrices)

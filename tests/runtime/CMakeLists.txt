sluice_test(runtime SOURCES parallel_test.cpp task_test.cpp LIBRARIES sluice::runtime)

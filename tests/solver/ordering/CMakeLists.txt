sluice_test(ordering SOURCES matching_test.cpp LIBRARIES sluice_solver_internals sluice::matrices)
add_subdirectory(dissection)

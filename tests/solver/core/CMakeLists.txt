sluice_test(core SOURCES arrays_test.cpp import_test.cpp LIBRARIES sluice_solver_internals sluice::matrices)

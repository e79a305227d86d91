sluice_test(core SOURCES import_test.cpp LIBRARIES sluice_solver_internals sluice::matrices)

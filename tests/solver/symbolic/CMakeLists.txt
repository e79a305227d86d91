sluice_test(symbolic SOURCES analysis_test.cpp light_analysis_test.cpp
  LIBRARIES sluice_solver_internals sluice::matrices)

target_sources(sluice_solver PRIVATE as_error.cpp import.cpp stopwatch.cpp symmetry.cpp transpose.cpp)

target_sources(sluice_solver PRIVATE as_error.cpp import.cpp stopwatch.cpp transpose.cpp)

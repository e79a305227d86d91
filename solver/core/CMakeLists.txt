target_sources(sluice_solver PRIVATE import.cpp stopwatch.cpp transpose.cpp)

target_sources(sluice_solver PRIVATE stopwatch.cpp)

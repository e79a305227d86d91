target_sources(sluice_solver PRIVATE array_memory.cpp import.cpp stopwatch.cpp transpose.cpp)

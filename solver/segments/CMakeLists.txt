target_sources(sluice_solver PRIVATE segmented.cpp segments.cpp)

target_sources(sluice_solver PRIVATE determinant.cpp)

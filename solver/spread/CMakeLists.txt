target_sources(sluice_solver PRIVATE block_matrix.cpp pieces.cpp rank_planner.cpp spread_analysis.cpp)

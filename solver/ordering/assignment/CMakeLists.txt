target_sources(sluice_solver PRIVATE assignment.cpp joint_search.cpp pairs.cpp single_searches.cpp tight_paths.cpp)

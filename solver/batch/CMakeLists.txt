target_sources(sluice_solver PRIVATE batch_solver.cpp checked_batch.cpp lockstep_factors.cpp recurrences.cpp)

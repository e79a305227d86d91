target_sources(sluice_solver PRIVATE
  checked_solve.cpp checked_solver.cpp distributed_solver.cpp factored_matrix.cpp factorer.cpp ladder.cpp plan.cpp
  gpu_choice.cpp rank_pool.cpp settings.cpp solver.cpp)

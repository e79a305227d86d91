target_sources(sluice_solver PRIVATE
  block_solver.cpp checked_solve.cpp checked_solver.cpp distributed_solver.cpp factored_matrix.cpp factorer.cpp gpu_choice.cpp
  inertia.cpp ladder.cpp plan.cpp rank_pool.cpp settings.cpp solver.cpp)

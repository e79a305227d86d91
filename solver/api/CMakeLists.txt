target_sources(sluice_solver PRIVATE
  checked_solver.cpp factored_matrix.cpp guarded.cpp ladder.cpp plan.cpp settings.cpp solver.cpp)

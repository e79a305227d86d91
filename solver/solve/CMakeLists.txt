target_sources(sluice_solver PRIVATE
  estimates.cpp forest_schedule.cpp forest_solver.cpp gmres.cpp refinement.cpp subtree_solver.cpp system.cpp tiled_solver.cpp
  triangular.cpp)

target_sources(sluice_solver PRIVATE
  large_solver.cpp subtree_solver.cpp tree_plan.cpp tree_solver.cpp triangular.cpp)
target_sources(sluice_solver PRIVATE
  estimates.cpp gmres.cpp near_null_space.cpp probes.cpp refinement.cpp small_unknowns.cpp stored_matrix.cpp)

target_sources(sluice_solver PRIVATE
  assignment.cpp distribute.cpp equations.cpp exchange.cpp gather.cpp mapping.cpp rank_factors.cpp
  rank_fronts.cpp rank_ladder.cpp rank_matrix.cpp rank_system.cpp row_blocks.cpp shared_factor.cpp
  shared_ordering.cpp shared_solve.cpp team.cpp)

target_sources(sluice_solver PRIVATE
  assignment.cpp distribute.cpp equations.cpp exchange.cpp gather.cpp mapping.cpp rank_factors.cpp rank_system.cpp shared_factor.cpp
  shared_solve.cpp team.cpp)

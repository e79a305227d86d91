target_sources(sluice_solver PRIVATE
  assignment.cpp distribute.cpp equations.cpp layout.cpp mapping.cpp rank_system.cpp share.cpp
  shared_assembly.cpp shared_lu.cpp shared_solve.cpp subtrees.cpp team.cpp)

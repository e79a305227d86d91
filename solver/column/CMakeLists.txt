target_sources(sluice_solver PRIVATE
  blocks.cpp column_lu.cpp column_matrix.cpp method.cpp pivoting.cpp replay.cpp schedule.cpp survey.cpp)
target_link_libraries(sluice_solver PRIVATE system::btf)

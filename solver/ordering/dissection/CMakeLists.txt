target_sources(sluice_solver PRIVATE
  coarsen.cpp dissection.cpp flow.cpp landmarks.cpp leaf.cpp minimum_degree.cpp multilevel.cpp part.cpp refine.cpp separator.cpp)

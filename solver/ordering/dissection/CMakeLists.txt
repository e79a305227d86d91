target_sources(sluice_solver PRIVATE
  band.cpp coarsen.cpp cut.cpp dissection.cpp flow.cpp landmarks.cpp leaf.cpp multilevel.cpp part.cpp peel.cpp
  refine.cpp separator.cpp skeleton.cpp)

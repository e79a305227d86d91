target_sources(sluice_solver PRIVATE
  from_columns.cpp from_fronts.cpp host_factors.cpp inverse_front.cpp pruned.cpp selected_inverse.cpp substitution.cpp supernodes.cpp
  triangles.cpp)

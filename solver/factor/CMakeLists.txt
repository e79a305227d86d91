target_sources(sluice_solver PRIVATE
  block_layout.cpp determinant.cpp devices.cpp factor_run.cpp footprint.cpp forest.cpp fronts.cpp host_kernels.cpp
  host_residual.cpp large_assembly.cpp large_front.cpp layout.cpp ldl.cpp ldl_small.cpp lu.cpp mixed.cpp partition.cpp
  pivot_log.cpp settle.cpp subtree.cpp tile_plan.cpp view.cpp)

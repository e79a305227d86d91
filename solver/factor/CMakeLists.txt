target_sources(sluice_solver PRIVATE
  batches.cpp block_layout.cpp determinant.cpp devices.cpp factor_run.cpp footprint.cpp forest.cpp host_kernels.cpp
  host_residual.cpp mixed.cpp multifrontal.cpp partition.cpp pivot_log.cpp settle.cpp subtree.cpp tiled_front.cpp tiles.cpp)

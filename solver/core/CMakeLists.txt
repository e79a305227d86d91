target_sources(sluice_solver PRIVATE
  as_error.cpp gpu_probe.cpp import.cpp stopwatch.cpp subpattern.cpp symmetry.cpp transpose.cpp)

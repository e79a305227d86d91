sluice_benchmark(runtime sluice::runtime PkgConfig::openblas)
target_sources(bench_runtime PRIVATE on_sluice.cpp)

# The same workloads on StarPU, as a program of its own, so that the one above runs where StarPU is missing.
pkg_search_module(starpu QUIET IMPORTED_TARGET starpu-1.4 starpu-1.3)
if(starpu_FOUND)
  add_executable(bench_starpu EXCLUDE_FROM_ALL runtime.cpp on_starpu.cpp)
  target_link_libraries(bench_starpu PRIVATE PkgConfig::starpu PkgConfig::openblas fmt::fmt)
  sluice_configure(bench_starpu)
endif()

if(SLUICE_HAS_CUDA)
  sluice_benchmark(runtime_gpu sluice::runtime CUDA::cudart_static)
  sluice_benchmark(schedulers sluice::runtime PkgConfig::openblas CUDA::cublas)
endif()

# A benchmark program, bin/bench_<name>, built only when it is asked for by name.
function(sluice_benchmark name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE ${ARGN} fmt::fmt)
  sluice_configure(bench_${name})
endfunction()

sluice_benchmark(cpu_kernels sluice::kernels PkgConfig::openblas)
target_include_directories(bench_cpu_kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
sluice_benchmark(analysis sluice_solver_internals sluice::matrices)
add_subdirectory(runtime)

if(TARGET CUDA::cupti)
  add_library(kernel_timeline MODULE EXCLUDE_FROM_ALL kernel_timeline.cpp)
  target_link_libraries(kernel_timeline PRIVATE CUDA::cupti)
  set_target_properties(kernel_timeline PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  sluice_configure(kernel_timeline)
endif()

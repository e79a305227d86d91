sluice_test(runtime
  SOURCES coherence_test.cpp failures_test.cpp gpu_test.cpp parallel_test.cpp random_graph_test.cpp task_graph_test.cpp
          task_test.cpp
  LIBRARIES sluice_test_support)

if(SLUICE_HAS_CUDA)
  target_sources(test_runtime PRIVATE cuda_kernels.cu)
  set_source_files_properties(cuda_kernels.cu PROPERTIES COMPILE_OPTIONS --expt-relaxed-constexpr)
else()
  target_sources(test_runtime PRIVATE no_cuda_kernels.cpp)
endif()

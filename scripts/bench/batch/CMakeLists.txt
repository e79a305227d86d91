if(KLU_INCLUDE_DIR AND KLU_LIBRARY)
  sluice_benchmark(batch_klu sluice::sluice sluice::io ${KLU_LIBRARY})
  target_include_directories(bench_batch_klu SYSTEM PRIVATE ${KLU_INCLUDE_DIR})
endif()

if(SLUICE_CUDSS AND SLUICE_HAS_CUDA)
  sluice_benchmark(batch_cudss sluice::sluice sluice::io ${cudss_library} CUDA::cublas CUDA::nvrtc CUDA::cudart)
  target_include_directories(bench_batch_cudss SYSTEM PRIVATE ${SLUICE_CUDSS}/include)
endif()

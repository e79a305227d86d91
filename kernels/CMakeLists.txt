sluice_library(kernels cpu/blas.cpp cpu/dense.cpp)
target_link_libraries(sluice_kernels PRIVATE PkgConfig::openblas)

if(SLUICE_HAS_CUDA)
  add_subdirectory(cuda)
endif()

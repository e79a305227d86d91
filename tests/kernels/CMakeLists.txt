sluice_test(kernels SOURCES assembly_test.cpp blas_test.cpp factor_test.cpp product_test.cpp
  LIBRARIES sluice::kernels PkgConfig::openblas)

if(SLUICE_HAS_CUDA)
  add_subdirectory(cuda)
endif()

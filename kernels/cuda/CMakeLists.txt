# CMake before 3.25.2 does not know this flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

function(sluice_cuda_object target source)
  add_library(${target} OBJECT ${source})
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_RUNTIME_LIBRARY None)
  target_include_directories(${target} PRIVATE .. ../include)
  # Warning 554: a view of constants converts to itself.
  target_compile_options(${target} PRIVATE --diag-suppress=554 -lineinfo)
  target_sources(sluice_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# One object for each scalar type, so that they compile side by side.
foreach(scalar float double std::complex<float> std::complex<double>)
  string(MAKE_C_IDENTIFIER sluice_cuda_${scalar} target)
  sluice_cuda_object(${target} cuda_kernels.cu)
  target_compile_definitions(${target} PRIVATE "SLUICE_SCALAR=${scalar}")
endforeach()
sluice_cuda_object(sluice_cuda_probe probe.cu)

target_sources(sluice_kernels PRIVATE blas.cpp)
target_compile_definitions(sluice_kernels PRIVATE SLUICE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(sluice_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

# Enables CUDA where it is wanted and can be had. Sets SLUICE_HAS_CUDA.

# Binary code for Ampere, Hopper and any other GPU of this machine that the compiler knows. The driver compiles Hopper's
# PTX for later ones, as they start.
function(sluice_default_cuda_architectures result)
  set(architectures 80-real 90)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE present ERROR_QUIET)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" present "${present}")
  foreach(capability ${present})
    string(REPLACE . "" number ${capability})
    if(number GREATER 90 AND known MATCHES "sm_${number}\n")
      list(APPEND architectures ${number}-real)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

set(SLUICE_HAS_CUDA OFF)
if(NOT SLUICE_CUDA)
  return()
endif()

include(CheckLanguage)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(SLUICE_NVCC nvcc PATHS /usr/local/cuda/bin)
  if(SLUICE_NVCC)
    set(ENV{CUDACXX} ${SLUICE_NVCC})
  endif()
endif()
check_language(CUDA)

if(CMAKE_CUDA_COMPILER)
  # The headers and libraries must be those of the compiler's own toolkit, whichever is first on the path.
  if(NOT DEFINED CUDAToolkit_ROOT AND IS_ABSOLUTE ${CMAKE_CUDA_COMPILER})
    cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH CUDAToolkit_ROOT)
    cmake_path(GET CUDAToolkit_ROOT PARENT_PATH CUDAToolkit_ROOT)
  endif()
  find_package(CUDAToolkit 12 QUIET)
endif()

if(CUDAToolkit_FOUND AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.25)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    sluice_default_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
  endif()
  enable_language(CUDA)
  set(SLUICE_HAS_CUDA ON)
elseif(NOT SLUICE_CUDA STREQUAL AUTO)
  message(FATAL_ERROR "SLUICE_CUDA is ON, which needs the CUDA Toolkit 12 or later and CMake 3.25 or later")
elseif(CMAKE_CUDA_COMPILER)
  message(WARNING "Building without GPUs: they need the CUDA Toolkit 12 or later and CMake 3.25 or later, and here are "
    "${CMAKE_CUDA_COMPILER} and CMake ${CMAKE_VERSION}. -DSLUICE_CUDA=OFF says that this is meant.")
endif()

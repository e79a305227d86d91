// Compiled for the same GPUs as the kernels, so that the driver accepts either both or neither.
#include <cuda_runtime.h>

#include "cuda/blas.hpp"
#include "sluice/kernels/probe.hpp"

namespace sluice::kernels {
namespace {

__global__ void empty_kernel() {}

std::string missing_code() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, empty_kernel);
  if (status == cudaSuccess) return "";
  int device = 0;
  cudaDeviceProp properties{};
  cudaGetDevice(&device);
  cudaGetDeviceProperties(&properties, device);
  cudaGetLastError();  // or the next launch would be blamed
  const int number = 10 * properties.major + properties.minor;
  const std::string cure = number < 70
                               ? "sluice needs sm_70 or later"
                               : "build with CUDAARCHS=" + std::to_string(number) + (number < 75 ? " and CUDA 12" : "");
  return "this build has no code that sm_" + std::to_string(number) + " can run (" + cudaGetErrorString(status) +
         "): " + cure;
}

}  // namespace

std::string cuda_problem() {
  const std::string problem = missing_code();
  return problem.empty() ? cuda::blas_problem() : problem;
}

}  // namespace sluice::kernels

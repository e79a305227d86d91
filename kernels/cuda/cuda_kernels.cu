// Compiled once for each scalar type, which SLUICE_SCALAR names.
#include "cuda/cuda_kernels.cuh"

namespace sluice::kernels {

template <class T>
std::unique_ptr<GpuKernels<T>> make_cuda_kernels(void* stream) {
  return std::make_unique<cuda::CudaKernels<T>>(stream);
}

template std::unique_ptr<GpuKernels<SLUICE_SCALAR>> make_cuda_kernels(void*);

}  // namespace sluice::kernels

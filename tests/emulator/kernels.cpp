#include "kernels.hpp"

// A namespace of their own keeps them apart from the real kernels in the same program.
#define cuda emulated
#include "cuda/cuda_kernels.cuh"

namespace sluice::emulator {

template <class T>
std::unique_ptr<kernels::GpuKernels<T>> make_kernels(void* stream) {
  return std::make_unique<kernels::emulated::CudaKernels<T>>(stream);
}

#define SLUICE_INSTANTIATE(T) template std::unique_ptr<kernels::GpuKernels<T>> make_kernels(void*);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::emulator

// Stands in for the kernels in a build without CUDA.
#include "sluice/kernels/gpu_kernels.hpp"
#include "sluice/kernels/probe.hpp"

namespace sluice::kernels {

std::string cuda_problem() { return "this build of sluice has no CUDA back end"; }

template <class T>
std::unique_ptr<GpuKernels<T>> make_cuda_kernels(void* /*stream*/) {
  throw GpuError(cuda_problem());
}

#define SLUICE_INSTANTIATE(T) template std::unique_ptr<GpuKernels<T>> make_cuda_kernels(void*);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::kernels

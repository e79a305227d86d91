#include "runtime/kernels.hpp"

namespace sluice::runtime {

std::unique_ptr<TestKernels> make_cuda_kernels() { return nullptr; }

}  // namespace sluice::runtime

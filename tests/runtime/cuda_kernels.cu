#include <stdexcept>

#include "runtime/kernels.hpp"

namespace sluice::runtime {
namespace {

/// Waits while `*held`, though not for ever, so that a failing test does not hang the GPU.
__global__ void mix_kernel(Mix mix, const volatile int* held) {
  constexpr long long patience = 10'000'000'000;
  for (const long long start = clock64(); held != nullptr && *held != 0 && clock64() - start < patience;) {
  }
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < mix.size; i += gridDim.x * blockDim.x) mix.apply(i);
}

class CudaKernels : public TestKernels {
 public:
  CudaKernels() {
    if (cudaHostAlloc(&memory_, sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped) != cudaSuccess) {
      throw std::runtime_error("cannot allocate mapped memory");
    }
    __atomic_store_n(memory_, 0, __ATOMIC_SEQ_CST);
  }
  ~CudaKernels() override { cudaFreeHost(memory_); }

  void mix(void* stream, const Mix& mix) override {
    // Few threads make a kernel slow enough for a missing dependency to show.
    mix_kernel<<<2, 32, 0, static_cast<cudaStream_t>(stream)>>>(
        mix, __atomic_load_n(memory_, __ATOMIC_SEQ_CST) != 0 ? memory_ : nullptr);
  }
  void hold() override { __atomic_store_n(memory_, 1, __ATOMIC_SEQ_CST); }
  void let_go() override { __atomic_store_n(memory_, 0, __ATOMIC_SEQ_CST); }

 private:
  int* memory_ = nullptr;
};

}  // namespace

std::unique_ptr<TestKernels> make_cuda_kernels() { return std::make_unique<CudaKernels>(); }

}  // namespace sluice::runtime

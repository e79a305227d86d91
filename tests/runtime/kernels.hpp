// The work that the runtime's tests give to a GPU, real or simulated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sluice::runtime {

using Word = std::uint64_t;

/// out[i] = a hash of a[i], b[i], i and the salt. A null input counts as zeros, and an input may be the output.
struct Mix {
  Word* out = nullptr;
  const Word* a = nullptr;
  const Word* b = nullptr;
  std::size_t size = 0;
  Word salt = 0;

  constexpr void apply(std::size_t i) const {
    out[i] = ((a != nullptr ? a[i] : 0) * 31 + (b != nullptr ? b[i] : 0)) * 0x9e3779b97f4a7c15 + salt + i;
  }
  void operator()() const {
    for (std::size_t i = 0; i < size; ++i) apply(i);
  }
};

class TestKernels {
 public:
  virtual ~TestKernels() = default;
  virtual void mix(void* stream, const Mix& mix) = 0;
  /// Between these two calls, no mix that is enqueued completes.
  virtual void hold() = 0;
  virtual void let_go() = 0;
};

/// Null in a build without CUDA. Only for a machine that has a GPU.
std::unique_ptr<TestKernels> make_cuda_kernels();

}  // namespace sluice::runtime

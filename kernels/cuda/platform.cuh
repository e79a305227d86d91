// All that the kernels need beyond plain CUDA C++. The tests replace this one file to run them on a CPU.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <string>

#include "cuda/blas.hpp"
#include "sluice/kernels/gpu_kernels.hpp"

namespace sluice::kernels::cuda {

using Stream = cudaStream_t;

struct Grid {
  Offset blocks;
  int threads;
  std::size_t shared_bytes = 0;
  int layers = 1;  ///< The extent of blockIdx.y.
};

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw GpuError(std::string("a CUDA launch failed: ") + cudaGetErrorString(status));
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

/// The `Grid::shared_bytes` that a block can have on the current device. A T4 has the least, 64 KiB.
inline std::size_t most_shared_bytes() {
  return std::min(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), 72 << 10);
}

inline int multiprocessors() { return device_attribute(cudaDevAttrMultiProcessorCount); }

/// Does nothing for an empty grid.
template <class... Parameters, class... Arguments>
void launch(Stream stream, Grid grid, void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (grid.blocks <= 0) return;
  if (grid.blocks > INT32_MAX) throw GpuError("a batch has too many thread blocks for one launch");
  if (grid.shared_bytes > 40 << 10) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes()));
  }
  const dim3 blocks(static_cast<unsigned>(grid.blocks), grid.layers);
  kernel<<<blocks, grid.threads, grid.shared_bytes, stream>>>(arguments...);
  check(cudaGetLastError());
}

/// The block's `Grid::shared_bytes`.
template <class T>
__device__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

/// Starts a copy from global to shared memory, or of a zero unless `present`. It is certain only after `finish_copies`.
template <class T>
__device__ void start_copy(T* to, const T* from, bool present) {
#if __CUDA_ARCH__ < 800
  *to = present ? *from : T{};
#else
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const unsigned bytes = present ? sizeof(T) : 0;
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
               :
               : "r"(address), "l"(from), "n"(sizeof(T)), "r"(bytes)
               : "memory");
#endif
}

__device__ inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

/// What was written before a fence and a change of the counter can be read after this, by whoever has seen that change.
__device__ inline void acquire(const Index* counter) {
  asm volatile("{ .reg .s32 seen; ld.acquire.gpu.global.s32 seen, [%0]; }" : : "l"(counter) : "memory");
}

/// Reads global memory that no running kernel changes, or gives zero unless `present`.
template <class T>
__device__ T load_constant(const T* address, bool present) {
  using Word = std::conditional_t<sizeof(T) == 16, double2, std::conditional_t<sizeof(T) == 8, double, float>>;
  const Word word = present ? __ldg(reinterpret_cast<const Word*>(address)) : Word{};
  T value;
  memcpy(&value, &word, sizeof value);
  return value;
}

/// Asks for the cache line at `address`, without waiting for it.
__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }
/// The same for the cache of the multiprocessor.
__device__ inline void prefetch_near(const void* address) { asm volatile("prefetch.global.L1 [%0];" : : "l"(address)); }

/// Whether products of T go through `multiply_add`, which needs tensor cores for double precision.
template <class T>
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr bool has_tensor_cores = false;
#else
inline constexpr bool has_tensor_cores = true;
#endif

/// c += a b on the tensor cores, for a warp: a is 16 x 4 and b is 4 x 8. With g = lane / 4 and t = lane % 4, a lane
/// holds a(g, t) and a(g + 8, t); b(t, g); and c(g, 2t), c(g, 2t + 1), c(g + 8, 2t) and c(g + 8, 2t + 1).
__device__ inline void multiply_add(double (&c)[4], double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a0), "d"(a1), "d"(b));
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(c[0]), "+d"(c[1])
      : "d"(a0), "d"(b));
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(c[2]), "+d"(c[3])
      : "d"(a1), "d"(b));
#endif
}

}  // namespace sluice::kernels::cuda

// Takes the place of kernels/cuda/platform.cuh: CUDA's words, with the meaning that they have in the emulator.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "sluice/kernels/gpu_kernels.hpp"
#include "support/simulated_gpus.hpp"
#include "thread_block.hpp"

#define __global__
#define __device__
#define __shared__ static
#define __align__(bytes)
#define __grid_constant__
#define __launch_bounds__(...)

namespace sluice::kernels::cuda {

using std::fabs;
using std::fmax;
using std::ldexp;
using std::max;
using std::min;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names
inline const emulator::Dimensions& threadIdx = emulator::position.thread;
inline const emulator::Dimensions& blockDim = emulator::position.threads;
inline const emulator::Dimensions& blockIdx = emulator::position.block;
inline const emulator::Dimensions& gridDim = emulator::position.blocks;

inline void __syncthreads() { emulator::block_barrier(); }
inline void __syncwarp() { emulator::warp_exchange({}); }
inline void __threadfence() {}
inline void __nanosleep(unsigned /*nanoseconds*/) {}
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline int atomicAdd(int* place, int value) { return std::exchange(*place, *place + value); }
inline void atomicMax(unsigned long long* place, unsigned long long value) { *place = std::max(*place, value); }

template <class T>
T __shfl_sync(unsigned /*lanes*/, T x, int from) {
  return static_cast<T>(emulator::warp_exchange({static_cast<double>(x)})[from & 31][0]);
}

inline unsigned __ballot_sync(unsigned /*lanes*/, bool vote) {
  const emulator::Offer* votes = emulator::warp_exchange({vote ? 1.0 : 0.0});
  unsigned bits = 0;
  for (unsigned lane = 0; lane < 32; ++lane) bits |= static_cast<unsigned>(votes[lane][0]) << lane;
  return bits;
}
// NOLINTEND(readability-identifier-naming)

/// As on a T4, which has the least.
inline std::size_t most_shared_bytes() { return 64 << 10; }
inline int multiprocessors() { return 1; }

using Stream = support::SimulatedStream*;

struct Grid {
  Offset blocks;
  int threads;
  std::size_t shared_bytes = 0;
  int layers = 1;
};

template <class... Parameters, class... Arguments>
void launch(Stream stream, Grid grid, void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (grid.blocks <= 0) return;
  stream->enqueue([=] {
    emulator::run_grid({static_cast<unsigned>(grid.blocks), static_cast<unsigned>(grid.layers)}, grid.threads,
                       grid.shared_bytes, [&] { kernel(arguments...); });
  });
}

template <class T>
T* shared_memory() {
  return reinterpret_cast<T*>(emulator::position.shared);
}

template <class T>
void start_copy(T* to, const T* from, bool present) {
  *to = present ? *from : T{};
}

template <class T>
T load_constant(const T* address, bool present) {
  return present ? *address : T{};
}

inline void finish_copies() {}
inline void acquire(const Index* /*counter*/) {}
inline void prefetch_near(const void* /*address*/) {}
inline void prefetch(const void* /*address*/) {}

/// Single precision goes without, so that the products of both kinds of GPU are tested.
template <class T>
inline constexpr bool has_tensor_cores = sizeof(Real<T>) == sizeof(double);

inline void multiply_add(double (&c)[4], double a0, double a1, double b) {
  const emulator::Offer* lanes = emulator::warp_exchange({a0, a1, b});
  const unsigned g = threadIdx.x % 32 / 4;
  const unsigned t = threadIdx.x % 4;
  for (unsigned k = 0; k < 4; ++k) {
    for (unsigned e = 0; e < 4; ++e) c[e] += lanes[4 * g + k][e / 2] * lanes[4 * (2 * t + e % 2) + k][2];
  }
}

/// The CPU's kernels stand in for cuBLAS.
template <class T>
class Blas {
 public:
  explicit Blas(void* stream) : stream_(support::simulated_stream(stream)) {}

  void subtract_product(bool transposed, View<const T> a, View<const T> b, View<T> c) {
    stream_.enqueue([=] { transposed ? cpu::subtract_transposed_product(a, b, c) : cpu::subtract_product(a, b, c); });
  }
  void solve_triangle(Triangle triangle, View<const T> lu, View<T> b) {
    stream_.enqueue([=] { cpu::solve_triangle(triangle, lu, b); });
  }

 private:
  support::SimulatedStream& stream_;
};

}  // namespace sluice::kernels::cuda

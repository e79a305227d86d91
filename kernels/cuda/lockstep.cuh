// Systems in lockstep: a thread block takes a group through all its levels, and waits for no other block.
#pragma once

#include "cuda/basics.cuh"
#include "lockstep_group.hpp"

namespace sluice::kernels::cuda {

inline constexpr int lockstep_threads = 512;

/// Each thread has one lane, and a warp has every lane four times.
struct BlockCrew {
  static constexpr int width = 1;

  __device__ static int first_lane() { return thread() % lockstep::lanes; }
  __device__ static void prefetch(const void* /*address*/) {}
  __device__ static bool any(bool flag) { return __ballot_sync(all_lanes, flag) != 0; }

  template <class Body>
  __device__ static void each(Index count, Body body) {
    share({0, count}, body);
  }

  template <class Body>
  __device__ static void in_order(const lockstep::Recurrence& recurrence, Body body) {
    for (Index level = 0; level < recurrence.levels; ++level)
      share({recurrence.level_starts[level], recurrence.level_starts[level + 1]}, body);
  }

  __device__ static void take_maxima(double* value) {
    __shared__ double of_thread[lockstep_threads];
    of_thread[thread()] = *value;
    __syncthreads();
    for (int other = first_lane(); other < threads(); other += lockstep::lanes) *value = fmax(*value, of_thread[other]);
    __syncthreads();
  }

 private:
  template <class Body>
  __device__ static void share(Range range, Body body) {
    for (Offset i = range.begin + thread() / lockstep::lanes; i < range.end; i += threads() / lockstep::lanes)
      body(static_cast<Index>(i));
    __syncthreads();
  }
};

template <class T>
__global__ void __launch_bounds__(lockstep_threads) factor_lockstep_kernel(lockstep::Factoring<T> job) {
  lockstep::Group<BlockCrew, T>({}, job.groups, block()).factor(job);
}

template <class T>
__global__ void __launch_bounds__(lockstep_threads) solve_lockstep_kernel(lockstep::Solving<T> job, T* work) {
  T* const own = work + Offset{block()} * job.work_vectors * job.order * lockstep::lanes;
  lockstep::Group<BlockCrew, T>({}, job.groups, block()).solve(job, own);
}

}  // namespace sluice::kernels::cuda

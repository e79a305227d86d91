// LU of the square of a window in shared memory, with exchanges of rows inside it.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

/// The result does not depend on the size of the thread block.
template <class T>
struct WindowSquare {
  T columns[window][window + 1];
  int rows[window];  ///< The row of the given square that each pivot comes from.

  /// The rows below the square have no say in its pivots, so those are held to a tenth of their columns at least.
  __device__ View<const T> factor(View<const T> given, Real<T> threshold) {
    const int size = given.cols;
    for (int j = warp(); j < size; j += warps()) columns[j][lane()] = lane() < size ? given(lane(), j) : T{};
    if (warp() == 0) rows[lane()] = lane();
    __syncthreads();
    for (int k = 0; k + 1 < size; ++k) {
      choose_pivot(k, size, fmax(threshold, Real<T>{0.1F}));
      const T multiplier = columns[k][lane()] * reciprocal(columns[k][k]);
      for (int j = k + 1 + warp(); j < size && lane() > k; j += warps())
        columns[j][lane()] = minus_product(columns[j][lane()], multiplier, columns[j][k]);
      __syncthreads();
    }
    for (int j = warp(); j < size && j < lane(); j += warps())
      columns[j][lane()] = columns[j][lane()] * reciprocal(columns[j][j]);
    __syncthreads();
    return {columns[0], size, size, window + 1};
  }

 private:
  /// Every warp comes to the same choice.
  __device__ void choose_pivot(int k, int size, Real<T> threshold) {
    const Real<T> own = lane() >= k ? magnitude(columns[k][lane()]) : 0;
    if (__ballot_sync(all_lanes, own * threshold > magnitude(columns[k][k])) == 0) return;
    Real<T> largest = own;
    for (int step = warp_size / 2; step > 0; step /= 2) largest = fmax(largest, shuffle(largest, lane() ^ step));
    const int row = __ffs(static_cast<int>(__ballot_sync(all_lanes, own == largest))) - 1;
    __syncthreads();
    if (thread() < size) exchange(columns[thread()][k], columns[thread()][row]);
    if (thread() == 0) exchange(rows[k], rows[row]);
    __syncthreads();
  }
};

}  // namespace sluice::kernels::cuda

// The solve with a panel's unit lower triangle for the many columns of a tile, in one launch. cuBLAS takes two launches
// for every 32 rows, all of them on the critical path of the factorization.
#pragma once

#include "cuda/speculation.cuh"

namespace sluice::kernels::cuda {

/// A thread block takes a patch of columns from top to bottom, left-looking.
template <class T>
__global__ void __launch_bounds__(product_threads, 2) lower_solve_kernel(View<const T> lu, View<T> all) {
  __shared__ union {
    Slices<T> slices[2];
    WindowTriangle<T> triangle;
  } room;
  const Range cols = Range{0, all.cols}.piece(block(), patch);
  const View<T> b = all.col_range(cols.begin, cols.end);
  for (Index first = 0; first < b.rows; first += window) {
    // The first window of a patch brings the whole patch up to date, and leaves the second only its own pivots.
    const bool opens_patch = first % patch == 0;
    const Index from = opens_patch ? 0 : first - window;
    const Index to = min(first + (opens_patch ? patch : window), b.rows);
    if (first > 0) {
      const View<const T> left = lu.block(first, from, to - first, first - from);
      update_patch<T>({left, b.row_range(from, first), b.row_range(first, to)}, 0, room.slices);
    }
    __syncthreads();
    const int size = min(window, b.rows - first);
    room.triangle.load(lu.block(first, first, size, size), false);
    if (thread() < b.cols) room.triangle.solve(&b(first, thread()), 1, size, 0);
    __syncthreads();
  }
}

template <class T>
void solve_lower(Stream stream, View<const T> lu, View<T> b) {
  launch(stream, {pieces(b.cols, patch), product_threads}, lower_solve_kernel<T>, lu, b);
}

}  // namespace sluice::kernels::cuda

// The rows of a panel that lie on another rank than its square of pivots.
#pragma once

#include "cuda/symmetric_products.cuh"
#include "sluice/kernels/multipliers.hpp"

namespace sluice::kernels::cuda {

/// rows = rows * inverse(upper), for no more columns than a warp has lanes. A thread takes a row.
template <class T>
__global__ void __launch_bounds__(side_threads) solve_right_kernel(View<const T> upper, bool unit, View<T> rows) {
  __shared__ T weights[warp_size][warp_size];  // with the inverses on the diagonal
  for (int e = thread(); e < warp_size * warp_size; e += threads()) {
    const int k = e % warp_size;
    const int j = e / warp_size;
    weights[k][j] = j >= rows.cols || k > j ? T{} : k < j ? upper(k, j) : unit ? one<T>() : reciprocal(upper(k, k));
  }
  __syncthreads();
  const auto i = static_cast<Index>(grid_thread());
  if (i >= rows.rows) return;
  T x[warp_size];
#pragma unroll
  for (int k = 0; k < warp_size; ++k) x[k] = k < rows.cols ? rows(i, k) : T{};
#pragma unroll
  for (int k = 0; k < warp_size; ++k) {
    x[k] = x[k] * weights[k][k];
    if (k < rows.cols) rows(i, k) = x[k];
#pragma unroll
    for (int j = k + 1; j < warp_size; ++j) x[j] = minus_product(x[j], x[k], weights[k][j]);
  }
}

/// A layer for each pivot.
template <class T>
__global__ void __launch_bounds__(side_threads)
    multipliers_kernel(View<const T> square, PivotRule<Real<T>> rule, View<T> rows, Index* failed) {
  const auto i = static_cast<Index>(grid_thread());
  if (i < rows.rows && !finish_multipliers(square, rule, layer(), rows.row_range(i, i + 1))) *failed = 1;
}

template <class T>
__global__ void __launch_bounds__(transpose_threads)
    transpose_kernel(View<const T> from, Symmetry symmetry, View<T> to) {
  fill_transposed(to, block(), [&](Index i, Index j) { return mirror_of(from(j, i), symmetry); });
}

/// See `TileKernels::solve_below`. Between the windows it is recursive, as `RecursiveUpdate` describes.
template <class T>
void solve_rows_below(Stream stream, TileKernels<T>& kernels, View<const T> square, View<const T> upper,
                      PivotRule<Real<T>> rule, View<T> rows, Index* failed) {
  clear(stream, failed, 1);
  const Index blocks = pieces(rows.rows, side_threads);
  for (Index first = 0; first < rows.cols; first += warp_size) {
    const Index done = std::min(first + warp_size, rows.cols);
    launch(stream, {blocks, side_threads}, solve_right_kernel<Native<T>>,
           native(upper.block(first, first, done - first, done - first)), rule.symmetry != Symmetry::general,
           native(rows.col_range(first, done)));
    if (done == rows.cols) break;
    const Index size = done & -done;
    const Index end = std::min(done + size, rows.cols);
    kernels.subtract_product(rows.col_range(done - size, done), upper.block(done - size, done, size, end - done),
                             rows.col_range(done, end));
  }
  launch(stream, {blocks, side_threads, 0, rows.cols}, multipliers_kernel<Native<T>>, native(square), rule,
         native(rows), failed);
}

}  // namespace sluice::kernels::cuda

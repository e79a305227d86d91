// Moving data: work vectors between fronts, and rows, columns and blocks within a front.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

inline constexpr int vector_threads = 1024;

/// Divides pivot k of a vector by D, and the other of its pair with it.
template <class T>
__device__ void divide_row(const BlockDiagonal<T>& d, Index k, T* y) {
  if (k < d.square.cols && !d.opens_pair(k - 1)) d.divide_block(k, y);
}

template <class T>
__device__ void store_row(T value, Numbering numbering, Index pivot, T* x) {
  const Index row = numbering.order[pivot];
  x[row] = numbering.convert(value, row);
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    load_vectors_kernel(View<const T> b, Numbering numbering, Index pivots,
                        const __grid_constant__ ShortList<ChildVectors<T>> children, View<T> work, bool start) {
  T* const column = work.column(block());
#pragma unroll 2
  for (Index i = thread(); start && i < work.rows; i += threads()) {
    const Index row = i < pivots ? numbering.order[i] : 0;
    column[i] = i < pivots ? numbering.convert(b(row, block()), row) : T{};
  }
  for (int c = 0; c < children.size; ++c) {
    const ChildVectors<T>& child = children.items[c];
    __syncthreads();
    for (Index i = thread(); i < child.border.rows; i += threads()) column[child.map[i]] += child.border(i, block());
  }
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    send_vectors_kernel(View<const T> work, const __grid_constant__ ShortList<ChildVectors<T>> children) {
  const ChildVectors<T>& child = children.items[block()];
#pragma unroll 4
  for (Index i = thread(); i < child.border.rows; i += threads())
    child.border(i, layer()) = work(child.map[i], layer());
}

template <class T>
__global__ void __launch_bounds__(vector_threads)
    store_vectors_kernel(View<const T> work, Numbering numbering, View<T> x) {
  for (Index i = thread(); i < work.rows; i += threads()) store_row(work(i, block()), numbering, i, x.column(block()));
}

template <class T>
__global__ void copy_pivots_kernel(const PivotRun* fronts, const T* factors, Index above, T* pivots) {
  const PivotRun front = fronts[block()];
  for (Index i = above + thread(); i < front.pivots; i += threads()) {
    pivots[front.first_pivot + i] = factors[front.factors + Offset{i} * (front.order + 1) - above];
  }
}

inline constexpr int copied_rows = 4096;

/// A thread block for each piece of a column.
template <class T>
__global__ void copy_kernel(View<const T> from, View<T> to, const Index* order) {
  const Index j = block() % to.cols;
  const Range rows = Range{0, to.rows}.piece(block() / to.cols, copied_rows);
  const T* __restrict__ source = from.column(order != nullptr ? order[j] : j);
  T* __restrict__ target = to.column(j);
#pragma unroll 4
  for (Index i = rows.begin + thread(); i < rows.end; i += threads()) target[i] = source[i];
}

template <class T>
void copy_columns(Stream stream, ConstView<T> from, View<T> to, const Index* order) {
  const Grid grid{Offset{to.cols} * pieces(to.rows, copied_rows), to.rows > 256 ? 256 : warp_size};
  launch(stream, grid, copy_kernel<T>, from, to, order);
}

template <class T>
__global__ void swap_rows_kernel(View<T> a, const Index* row_swaps, Index count) {
  if (grid_thread() >= a.cols) return;
  T* column = a.column(static_cast<Index>(grid_thread()));
  for (Index i = 0; i < count; ++i) {
    if (row_swaps[i] != i) exchange(column[i], column[row_swaps[i]]);
  }
}

template <class T>
__global__ void add_kernel(const T* a, const T* b, T* sum, Offset count) {
  if (grid_thread() < count) sum[grid_thread()] = a[grid_thread()] + b[grid_thread()];
}

}  // namespace sluice::kernels::cuda

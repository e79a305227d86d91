// Fronts that fit in shared memory: one thread block assembles, factors and stores each, in a single launch.
#pragma once

#include "cuda/assembly.cuh"

namespace sluice::kernels::cuda {

/// y[k * stride] -= factor * x[k * stride] for k from `begin` to `end`, with the loads ahead of the stores.
template <class T>
__device__ void subtract_multiple(T factor, const T* x, T* y, int stride, int begin, int end) {
  constexpr int depth = 4;
  int k = begin;
  for (; k + depth <= end; k += depth) {
    T result[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) result[d] = y[(k + d) * stride] - factor * x[(k + d) * stride];
#pragma unroll
    for (int d = 0; d < depth; ++d) y[(k + d) * stride] = result[d];
  }
  for (; k < end; ++k) y[k * stride] -= factor * x[k * stride];
}

/// LU without pivoting of a panel in shared memory, by a thread a row. Returns whether this thread found no fault.
template <class T>
__device__ bool eliminate_in_shared(T* panel, int stride, int rows, int cols, const Verdict<T>& verdict) {
  bool fine = true;
  for (int j = 0; j < cols; ++j) {
    const T pivot = panel[j + j * stride];
    const T inverse = reciprocal(pivot);
    fine = fine && magnitude(pivot) < HUGE_VAL && magnitude(inverse) < HUGE_VAL;
    for (int i = j + 1 + thread(); i < rows; i += threads()) {
      const T multiplier = panel[i + j * stride] * inverse;
      panel[i + j * stride] = multiplier;
      fine = fine && verdict.accepts(multiplier);
      subtract_multiple(multiplier, panel + j, panel + i, stride, j + 1, cols);
    }
    __syncthreads();
  }
  return fine;
}

template <class T>
__device__ void assemble_in_shared(T* front, int stride, const FrontBatch<T>& batch, const BatchFront& info,
                                   Symmetry symmetry) {
  for (int e = thread(); e < stride * (info.pivots + info.border); e += threads()) front[e] = {};
  __syncthreads();
  const Growth growth{info.pivots - info.delayed, info.delayed};
  for (int e = thread(); e < info.entries; e += threads()) {
    const Entry entry = batch.entries[info.first_entry + e];
    front[growth(entry.row) + growth(entry.col) * stride] = value_of(entry, batch.values);
  }
  __syncthreads();
  for (Index c = 0; c < info.children; ++c) {
    const auto child = ChildSource<T>::of(batch, info, c);
    const int order = child.rows();
#pragma unroll 4
    for (int e = thread(); e < order * order; e += threads()) {
      const int i = e % order;
      const int j = e / order;
      if (symmetry != Symmetry::general && i < j) continue;
      const int row = child.row(i);
      const int col = child.col(j);
      const T value = child.column(j)[i];
      const bool flips = symmetry != Symmetry::general && row < col;
      front[flips ? col + row * stride : row + col * stride] += flips ? mirror_of(value, symmetry) : value;
    }
    __syncthreads();
  }
}

/// Writes the Schur complement of the eliminated front. A thread takes a row of a few columns at a time.
template <class T>
__device__ void store_contribution(const T* front, int stride, int pivots, View<T> contribution, bool lower) {
  constexpr int width = 4;
  const int border = contribution.rows;
  for (int item = thread(); item < border * pieces(border, width); item += threads()) {
    const int i = item % border;
    const int first = item / border * width;
    if (lower && i < first) continue;
    const T* columns[width];
    T sum[width];
#pragma unroll
    for (int w = 0; w < width; ++w) {
      columns[w] = front + (pivots + min(first + w, border - 1)) * stride;
      sum[w] = columns[w][pivots + i];
    }
    for (int k = 0; k < pivots; ++k) {
      const T multiplier = front[pivots + i + k * stride];
#pragma unroll
      for (int w = 0; w < width; ++w) sum[w] -= multiplier * columns[w][k];
    }
#pragma unroll
    for (int w = 0; w < width; ++w) {
      if (first + w < border) contribution(i, first + w) = sum[w];
    }
  }
}

template <class T>
__global__ void small_front_kernel(FrontBatch<T> batch, Fronts<T> fronts, Verdict<T> verdict) {
  const BatchFront info = fronts.list[block()];
  const Blocks<T> target = fronts[block()];
  const int pivots = info.pivots;
  const int order = pivots + info.border;
  const int stride = order | 1;  // odd, so that a row meets no bank twice
  T* front = shared_memory<T>();

  assemble_in_shared(front, stride, batch, info, Symmetry::general);
  if (!eliminate_in_shared(front, stride, order, pivots, verdict)) verdict.fail(block());
  for (int j = pivots + thread(); j < order; j += threads()) {
    T* column = front + j * stride;
    for (int k = 0; k < pivots; ++k) subtract_multiple(column[k], front + k * stride, column, 1, k + 1, pivots);
  }
  __syncthreads();

  for (int e = thread(); e < order * pivots; e += threads())
    target.panel.data[e] = front[e % order + e / order * stride];
  for (int e = thread(); e < pivots * info.border; e += threads()) {
    target.upper.data[e] = front[e % pivots + (pivots + e / pivots) * stride];
  }
  store_contribution(front, stride, pivots, target.contribution, false);
}

/// The shared memory that a front of this class takes.
template <class T>
std::size_t small_front_bytes(int size_class) {
  const std::size_t order = 16 * (size_class + 1);
  return order * (order + 1) * sizeof(T);
}

}  // namespace sluice::kernels::cuda

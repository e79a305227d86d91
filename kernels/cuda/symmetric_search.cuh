// One thread block's search for the pivots of L D L'. The square of the panel holds both triangles, so that rows and
// columns can be exchanged as in LU.
#pragma once

#include "cuda/pivoting.cuh"

namespace sluice::kernels::cuda {

/// Does what `cpu::factor_symmetric_panel` does when the planned pivots fail, with the columns before `end`. It updates
/// no others, but leaves the rows of U for those of the square.
template <class T>
struct SymmetricSearch {
  using R = Real<T>;

  View<T> a;
  PivotRecord<Index> record;
  PivotRule<R> rule;
  Index end;

  /// Goes on from pivot k, until no column and no pair will do. Returns where the rejected columns start.
  __device__ Index run(Index k) const {
    for (Index before = -1; before < k;) {
      before = k;
      for (Index j = k; j < end; j = j < k ? k : j + 1) k += take(k, j);
    }
    return k;
  }

 private:
  /// Makes column j pivot k, alone or with the column in which it has its largest entry. Returns how many it took.
  __device__ Index take(Index k, Index j) const {
    const R pivot = magnitude(on_diagonal(a(j, j), rule.symmetry));
    Search<R> found{0, 0, j};
    for (Index i = k + thread(); i < a.rows; i += threads()) {
      const R size = i == j ? 0 : size_or_infinity(a(i, j));
      found.merge({size, i < end ? size : 0, i});
    }
    found = merge_all(found);
    if (!(found.largest < HUGE_VAL)) return 0;
    if (is_invertible(pivot) && found.largest <= pivot * rule.limit_for(pivot)) {
      swap(k, k, j);
      const T inverse = reciprocal(on_diagonal(a(k, k), rule.symmetry));
      eliminate<1>(k, [&](T(&x)[1]) { x[0] = x[0] * inverse; });
      return 1;
    }
    if (found.best == 0) return 0;
    const PairInverse<T> inverse(a(j, j), a(found.row, j), a(found.row, found.row), rule.symmetry);
    if (!passes(inverse, k, j, found.row)) return 0;
    swap(k, k, j);
    swap(k, k + 1, found.row == k ? j : found.row);
    eliminate<2>(k, [&](T(&x)[2]) { inverse.scale_row(x[0], x[1]); });
    return 2;
  }

  __device__ bool passes(const PairInverse<T>& inverse, Index k, Index first, Index second) const {
    Search<R> found{0, 0, 0};
    for (Index i = k + thread(); i < a.rows; i += threads()) {
      T x = a(i, first);
      T y = a(i, second);
      inverse.scale_row(x, y);
      if (i != first && i != second) found.merge({fmax(size_or_infinity(x), size_or_infinity(y)), 0, 0});
    }
    return merge_all(found).largest <= rule.limit_for_pair() && inverse.is_sound;
  }

  /// Exchanges rows and columns k and j, in what is left after `done` pivots.
  __device__ void swap(Index done, Index k, Index j) const {
    if (k == j) return;
    for (Index i = done + thread(); i < a.rows; i += threads()) exchange(a(i, k), a(i, j));
    if (thread() == 0) exchange(record.column_order()[k], record.column_order()[j]);
    __syncthreads();
    for (Index col = thread(); col < a.cols; col += threads()) exchange(a(k, col), a(j, col));
    __syncthreads();
  }

  /// Eliminates `Width` pivots from k on. `scale` turns a row of their columns into multipliers.
  template <int Width, class Scale>
  __device__ void eliminate(Index k, Scale scale) const {
    constexpr int depth = 4;
    const Index next = k + Width;
    for (Index j = next + thread(); j < a.cols; j += threads()) {
      for (int t = 0; t < Width; ++t) a(k + t, j) = mirror_of(a(j, k + t), rule.symmetry);
    }
    __syncthreads();
    if (thread() == 0) finish_block<Width>(k);
    for (Index i = next + thread(); i < a.rows; i += threads()) {
      T l[Width];
      for (int t = 0; t < Width; ++t) l[t] = a(i, k + t);
      scale(l);
      for (int t = 0; t < Width; ++t) a(i, k + t) = l[t];
      for (Index first = next; first < end; first += depth) {
        T sums[depth];
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          const Index j = min(first + d, end - 1);
          sums[d] = a(i, j);
          for (int t = 0; t < Width; ++t) sums[d] = minus_product(sums[d], l[t], a(k + t, j));
        }
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          if (first + d < end) a(i, first + d) = sums[d];
        }
      }
    }
    __syncthreads();
  }

  /// Brings a block of D into the form in which it is stored.
  template <int Width>
  __device__ void finish_block(Index k) const {
    if (k > 0) a(k - 1, k) = T{};
    for (int t = 0; t < Width; ++t) a(k + t, k + t) = on_diagonal(a(k + t, k + t), rule.symmetry);
    if (Width == 1) return;
    a(k, k + 1) = mirror_of(a(k + 1, k), rule.symmetry);
    a(k + 1, k) = T{};
    record.pairs()[k] = 1;
  }
};

}  // namespace sluice::kernels::cuda

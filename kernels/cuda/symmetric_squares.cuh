// L D L' with the planned pivots, of a block in shared memory: a small front, or the square of a window.
#pragma once

#include "cuda/small_fronts.cuh"

namespace sluice::kernels::cuda {

/// While it is factored, its columns keep L D, and the space above the diagonal takes L'. So no step writes what it
/// reads, and one barrier a step is enough.
template <class T>
struct SharedPanel {
  View<T> a;  ///< Its storage is square.
  PlannedPairs planned;
  Index first;  ///< The number of its first column in `planned`.
  PivotRule<Real<T>> rule;

  __device__ bool opens_pair(int k) const { return k >= 0 && k + 1 < a.cols && planned.opens(first + k); }

  /// A lane takes a row, and a warp some of its columns. Returns whether this thread found no fault.
  __device__ bool factor() const {
    bool fine = true;
    for (int k = 0; k < a.cols;) {
      const bool pair = opens_pair(k);
      fine = (pair ? take_pair(k) : take_single(k)) && fine;
      k += pair ? 2 : 1;
      __syncthreads();
    }
    return fine;
  }

  /// An entry of the factored panel, as it is to be stored.
  __device__ T operator()(int i, int j) const {
    if (i == j) return on_diagonal(a(i, i), rule.symmetry);
    const bool in_pair = i + 1 == j ? opens_pair(i) : i == j + 1 && opens_pair(j);
    return (i > j) != in_pair ? mirror_of(a(j, i), rule.symmetry) : T{};
  }

 private:
  __device__ bool take_single(int k) const {
    const T pivot = on_diagonal(a(k, k), rule.symmetry);
    const T inverse = reciprocal(pivot);
    bool fine = is_invertible(magnitude(pivot));
    for (int i = k + 1 + lane(); i < a.rows; i += warp_size) {
      const T l = a(i, k) * inverse;
      for (int j = k + 1 + warp(); j < a.cols && j <= i; j += warps())
        a(i, j) = minus_product(a(i, j), l, mirror_of(a(j, k), rule.symmetry));
      if (warp() != 0) continue;
      a(k, i) = mirror_of(l, rule.symmetry);
      fine = fine && (magnitude(l) * rule.threshold <= 1 || magnitude(l) <= rule.limit_for(magnitude(pivot)));
    }
    return fine;
  }

  __device__ bool take_pair(int k) const {
    const PairInverse<T> inverse(a(k, k), a(k + 1, k), a(k + 1, k + 1), rule.symmetry);
    bool fine = inverse.is_sound;
    for (int i = k + 2 + lane(); i < a.rows; i += warp_size) {
      T x = a(i, k);
      T y = a(i, k + 1);
      inverse.scale_row(x, y);
      for (int j = k + 2 + warp(); j < a.cols && j <= i; j += warps())
        a(i, j) -= x * mirror_of(a(j, k), rule.symmetry) + y * mirror_of(a(j, k + 1), rule.symmetry);
      if (warp() != 0) continue;
      a(k, i) = mirror_of(x, rule.symmetry);
      a(k + 1, i) = mirror_of(y, rule.symmetry);
      fine = fine && magnitude(x) * rule.threshold <= 1 && magnitude(y) * rule.threshold <= 1;
    }
    return fine;
  }
};

template <class T>
__global__ void small_symmetric_front_kernel(FrontBatch<T> batch, Fronts<T> fronts, PivotRule<Real<T>> rule,
                                             Verdict<T> verdict) {
  const BatchFront info = fronts.list[block()];
  const Blocks<T> target = fronts[block()];
  const int order = info.pivots + info.border;
  const int stride = order | 1;  // odd, so that a row meets no bank twice
  T* front = shared_memory<T>();

  assemble_in_shared(front, stride, batch, info, rule.symmetry);
  const SharedPanel<T> panel{{front, order, info.pivots, stride}, target.planned, 0, rule};
  if (!panel.factor()) verdict.fail(block());
  for (int e = thread(); e < order * info.pivots; e += threads()) target.panel.data[e] = panel(e % order, e / order);
  store_contribution(front, stride, info.pivots, target.contribution, true);
}

/// A window's factored square in shared memory, set up to solve for one row of L in each thread.
template <class T>
struct SymmetricWindow {
  T weights[window][window];  ///< weights[k][j] is L'(k, j), for k < j.
  T inverse[window][3];       ///< Of D: column k, in the rows k - 1, k and k + 1.
  Real<T> limits[window];     ///< Of the multipliers of each column.

  /// `stored(i, j)` is an entry of the factored square, which has `size` columns.
  template <class Square>
  __device__ void load(const Square& stored, int size, PivotRule<Real<T>> rule) {
    for (int e = thread(); e < window * window; e += threads()) {
      const int i = e % window;
      const int k = e / window;
      weights[k][i] = i > k && i < size ? mirror_of<T>(stored(i, k), rule.symmetry) : T{};
    }
    if (const int k = thread(); k < size) {
      const auto opens_pair = [&](int j) { return j >= 0 && j + 1 < size && magnitude<T>(stored(j, j + 1)) != 0; };
      const int j = opens_pair(k - 1) ? k - 1 : k;
      if (opens_pair(j)) {
        const PairInverse<T> pair(stored(j, j), mirror_of<T>(stored(j, j + 1), rule.symmetry), stored(j + 1, j + 1), rule.symmetry);
        inverse[k][0] = j == k ? T{} : pair.above;
        inverse[k][1] = j == k ? pair.top : pair.bottom;
        inverse[k][2] = j == k ? pair.below : T{};
        limits[k] = rule.limit_for_pair();
      } else {
        inverse[k][0] = inverse[k][2] = T{};
        inverse[k][1] = reciprocal<T>(stored(k, k));
        limits[k] = rule.limit_for(magnitude<T>(stored(k, k)));
      }
    }
    __syncthreads();
  }

  /// Solves for `size` numbers that lie `stride` apart, and calls `use(k, l, w)` with each multiplier and with its entry
  /// of L D. Returns whether all multipliers pass.
  template <class Use>
  __device__ bool solve(const T* row, Offset stride, int size, Use use) const {
    T w[window];
#pragma unroll
    for (int k = 0; k < window; ++k) w[k] = k < size ? row[k * stride] : T{};
    bool fine = true;
#pragma unroll
    for (int k = 0; k < window; ++k) {
      if (k < size) {
#pragma unroll
        for (int j = k + 1; j < window; ++j) w[j] = minus_product(w[j], w[k], weights[k][j]);
        T l = w[k] * inverse[k][1];
        if (k > 0) l += w[k - 1] * inverse[k][0];
        if (k + 1 < window) l += w[k + 1] * inverse[k][2];
        fine = fine && magnitude(l) <= limits[k];
        use(k, l, w[k]);
      }
    }
    return fine;
  }
};

}  // namespace sluice::kernels::cuda

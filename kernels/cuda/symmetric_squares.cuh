// L D L' with the planned pivots, of a front that fits in shared memory.
#pragma once

#include "cuda/small_fronts.cuh"

namespace sluice::kernels::cuda {

/// While it is factored, its columns keep L D, and the space above the diagonal takes L'. So no step writes what it
/// reads, and one barrier a step is enough.
template <class T>
struct SharedPanel {
  View<T> a;  ///< Its storage is square.
  PlannedPairs planned;
  PivotRule<Real<T>> rule;

  __device__ bool opens_pair(int k) const { return k >= 0 && k + 1 < a.cols && planned.opens(k); }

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
  const SharedPanel<T> panel{{front, order, info.pivots, stride}, target.planned, rule};
  if (!panel.factor()) verdict.fail(block());
  for (int e = thread(); e < order * info.pivots; e += threads()) target.panel.data[e] = panel(e % order, e / order);
  store_contribution(front, stride, info.pivots, target.contribution, true);
}

}  // namespace sluice::kernels::cuda

// The arithmetic on one tile of 32 x 32, by a thread block.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int tile_threads = 128;

/// A tile in shared memory. The odd stride lets a warp take a row or a column at full speed.
template <class T>
struct TileBuffer {
  static constexpr int stride = warp_size + 1;
  T data[warp_size * stride];

  __device__ T* operator[](int k) { return data + k * stride; }
};

/// The planned pairs among the columns of a line.
struct PairMask {
  unsigned bits;

  __device__ bool opens(int k) const { return (bits >> k & 1) != 0; }
  __device__ bool closes(int k) const { return (bits << 1 >> k & 1) != 0; }
};

/// The rows of a tile in registers: four threads share a row, and each has every fourth entry. A tile of U is taken by
/// its columns instead. Entry j of a row takes its weights from weights[k][j], for each pivot k.
template <class T>
class TileRows {
  static constexpr int sharers = tile_threads / warp_size;
  static constexpr int held = warp_size / sharers;

 public:
  /// `tile` is stored by columns.
  __device__ TileRows(TileBuffer<T>& tile, bool by_columns, TileBuffer<T>& weights) : weights_(weights) {
#pragma unroll
    for (int c = 0, j = part_; c < held; ++c, j += sharers) x_[c] = by_columns ? tile[row_][j] : tile[j][row_];
  }

  /// A row has its multiplier for pivot k in multipliers[k][row].
  __device__ void subtract_product(TileBuffer<T>& multipliers, int pivots) {
#pragma unroll 4
    for (int k = 0; k < pivots; ++k) subtract(multipliers[k][row_], k, 0);
  }

  /// The next three eliminate the first `pivots` of `size` entries, and leave entry j, not divided by its pivot, in
  /// results[j][row]. This one is for a tile beside the diagonal, whose weights are zero up to their diagonal.
  __device__ void solve(int size, int pivots, TileBuffer<T>& results) {
    eliminate(size, pivots, results, [&](int k, int first) { subtract(entry(k - first), k, first); });
  }

  __device__ void factor_square(int size, int pivots, TileBuffer<T>& results) {
    __shared__ T diagonal[warp_size];
    eliminate(size, pivots, results, [&](int k, int first) {
      if (row_ == k) {
        if (first + part_ == k) diagonal[k] = x_[0];
#pragma unroll
        for (int c = 0, j = first + part_; c < held; ++c, j += sharers) {
          if (j < warp_size) weights_[k][j] = c > 0 || j > k ? x_[c] : T{};
        }
      }
      const T own = entry(k - first);
      __syncthreads();
      const T multiplier = own * reciprocal(diagonal[k]);
      if (row_ > k) subtract(multiplier, k, first);
    });
  }

  __device__ void factor_symmetric_square(int size, int pivots, TileBuffer<T>& results, PairMask pairs,
                                          Symmetry symmetry) {
    __shared__ T blocks[warp_size][3];  // of D: the first pivot, the entry below it, and the second pivot
    eliminate(size, pivots, results, [&](int k, int first) {
      if (pairs.closes(k)) return;
      T own = entry(k - first);
      if (!pairs.opens(k)) {
        if (part_ == 0) weights_[k][row_] = row_ > k ? mirror_of(own, symmetry) : T{};
        if (part_ == 1 && row_ == k) blocks[k][0] = own;
        __syncthreads();
        if (row_ > k) subtract(own * reciprocal(on_diagonal(blocks[k][0], symmetry)), k, first);
        return;
      }
      T next = entry(k + 1 - first);
      if (part_ < 2) weights_[k + part_][row_] = row_ > k + 1 ? mirror_of(part_ == 0 ? own : next, symmetry) : T{};
      if (part_ == 2 && row_ == k) blocks[k][0] = own;
      if (part_ == 2 && row_ == k + 1) blocks[k][1] = own, blocks[k][2] = next;
      __syncthreads();
      if (row_ <= k + 1) return;
      PairInverse<T>(blocks[k][0], blocks[k][1], blocks[k][2], symmetry).scale_row(own, next);
      subtract(own, k, first);
      subtract(next, k + 1, first);
    });
  }

 private:
  /// Of the thread's row, counted from the entry that the first sharer has in x_[0]. It is among the first eight.
  __device__ T entry(int j) const { return shuffle(j < sharers ? x_[0] : x_[1], lane() - part_ + j % sharers); }

  /// x_[0] is in the run of entries from `first` on.
  __device__ void subtract(T multiplier, int k, int first) {
    const T* const weights = weights_[k] + first + part_;
#pragma unroll
    for (int c = 0; c < held; ++c) {
      if (first + c * sharers < warp_size) x_[c] = minus_product(x_[c], multiplier, weights[c * sharers]);
    }
  }

  /// After each run of entries the registers move up, which lets the loop stay rolled.
  template <class Step>
  __device__ void eliminate(int size, int pivots, TileBuffer<T>& results, Step step) {
#pragma unroll 1
    for (int first = 0; first < size; first += sharers) {
#pragma unroll 1
      for (int k = first; k < min(first + sharers, pivots); ++k) step(k, first);
      results[first + part_][row_] = x_[0];
#pragma unroll
      for (int c = 1; c < held; ++c) x_[c - 1] = x_[c];
    }
    __syncthreads();
  }

  const int row_ = thread() / sharers;
  const int part_ = thread() % sharers;
  TileBuffer<T>& weights_;
  T x_[held];
};

/// Turns a column of L D, or in LU one that is not yet divided by its pivot, into that of L.
template <class T>
struct ColumnScale {
  T own;
  T partner;           ///< The weight of the other column of its pair.
  Real<T> pivot_size;  ///< Infinite unless large multipliers can be harmless; see `PivotRule`.

  /// For column k of a line, with `d(i, j)` for the entries of D on and just below its diagonal. Returns whether the
  /// pivot will do.
  template <class Square>
  __device__ bool find(int k, PairMask pairs, Symmetry symmetry, Square d) {
    constexpr auto infinity = static_cast<Real<T>>(HUGE_VAL);
    if (!pairs.opens(k) && !pairs.closes(k)) {
      const T pivot = on_diagonal(d(k, k), symmetry);
      *this = {reciprocal(pivot), T{}, symmetry == Symmetry::general ? infinity : magnitude(pivot)};
      return is_invertible(magnitude(pivot));
    }
    const int first = pairs.opens(k) ? k : k - 1;
    const PairInverse<T> pair(d(first, first), d(first + 1, first), d(first + 1, first + 1), symmetry);
    *this = first == k ? ColumnScale{pair.top, pair.below, infinity} : ColumnScale{pair.bottom, pair.above, infinity};
    return pair.is_sound;
  }

  __device__ bool accepts(T multiplier, const PivotRule<Real<T>>& rule) const {
    const Real<T> size = magnitude(multiplier);
    return size * rule.threshold <= 1 || size * size * pivot_size < rule.harmless;
  }
};

}  // namespace sluice::kernels::cuda

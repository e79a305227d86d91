// The elimination of the planned pivots of one line from one tile, by a warp.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

/// A tile in shared memory, as buffer[column][row]. The odd stride lets a warp take a row or a column at full speed.
template <class T>
struct TileBuffer {
  static constexpr int stride = warp_size + 1;
  T data[(warp_size + 1) * stride];  ///< The last column is spare: `subtract` reads beyond the weights that matter.

  __device__ T* operator[](int col) { return data + col * stride; }
};

/// Turns a column of L D, or in LU one that is not yet divided by its pivot, into that of L.
template <class T>
struct ColumnScale {
  T own;
  T partner;  ///< The weight of the other column of its pair.
  Real<T> limit;

  /// For column k of a line, with `d(i, j)` for the entries of its square of pivots on and just above the diagonal.
  /// A pivot that will not do gets a limit that nothing passes.
  template <class Square>
  __device__ static ColumnScale of(int k, unsigned pairs, const PivotRule<Real<T>>& rule, Square d) {
    const bool opens = (pairs >> k & 1) != 0;
    if (!opens && (pairs << 1 >> k & 1) == 0) {
      const T pivot = on_diagonal(d(k, k), rule.symmetry);
      const Real<T> size = magnitude(pivot);
      const Real<T> limit = rule.symmetry == Symmetry::general ? 1 / rule.threshold : rule.limit_for(size);
      return {reciprocal(pivot), T{}, is_invertible(size) ? limit : -1};
    }
    const int first = opens ? k : k - 1;
    const PairInverse<T> pair(d(first, first), mirror_of(d(first, first + 1), rule.symmetry), d(first + 1, first + 1),
                              rule.symmetry);
    return {opens ? pair.top : pair.bottom, opens ? pair.below : pair.above,
            pair.is_sound ? rule.limit_for_pair() : -1};
  }

  __device__ ColumnScale in_lane(int from) const {
    return {shuffle(own, from), shuffle(partner, from), shuffle(limit, from)};
  }
};

/// A lane has one row of the tile in its registers, or one column of a tile of U. Each step drops the first entry and
/// moves the others up, which lets the loop stay rolled. Afterwards buffer[k][lane] is its k-th entry, still undivided.
/// In L D L' the buffer has the mirror images of the entries.
template <class T>
class TileElimination {
 public:
  /// `size` is that of the line, whose first `pivots` are eliminated.
  __device__ TileElimination(TileBuffer<T>& buffer, bool by_columns, int size, int pivots, Symmetry symmetry)
      : buffer_(buffer), size_(size), pivots_(pivots), symmetry_(symmetry) {
#pragma unroll
    for (int j = 0; j < warp_size; ++j) x_[j] = by_columns ? buffer[lane()][j] : mirror_of(buffer[j][lane()], symmetry);
    __syncwarp();
  }

  /// For a tile beside the diagonal. Entry j takes buffer[k][j] times entry k, times lane k's `scale`.
  __device__ void solve(T scale) {
    eliminate([&](int k) { return x_[0] * shuffle(scale, k); });
  }

  __device__ void factor_square() {
    eliminate([&](int k) {
      if (lane() == k)
        in_runs(size_ - k, [&](int j) {
          if (k + j < warp_size) buffer_[k][k + j] = x_[j];
        });
      __syncwarp();
      const T multiplier = x_[0] * reciprocal(buffer_[k][k]);
      return lane() > k ? multiplier : T{};
    });
  }

  /// The weights are the columns as they were, and the mirror image of a multiplier goes with that of a row.
  __device__ void factor_symmetric_square(unsigned pairs) {
    T second{};
    eliminate(
        [&](int k) {
          if ((pairs << 1 >> k & 1) != 0) return second;
          const bool opens = (pairs >> k & 1) != 0;
          buffer_[k][lane()] = mirror_of(x_[0], symmetry_);
          if (opens) buffer_[k + 1][lane()] = mirror_of(x_[1], symmetry_);
          __syncwarp();
          if (!opens) return x_[0] * reciprocal(on_diagonal(buffer_[k][k], symmetry_));
          T first = mirror_of(x_[0], symmetry_);
          T other = mirror_of(x_[1], symmetry_);
          PairInverse<T>(buffer_[k][k], buffer_[k][k + 1], buffer_[k + 1][k + 1], symmetry_).scale_row(first, other);
          second = mirror_of(other, symmetry_);
          held_ = x_[1];
          return mirror_of(first, symmetry_);
        },
        pairs);
  }

 private:
  /// Calls `use(j)` for each j below `count` and for up to 7 more, so that the registers can be named.
  template <class Use>
  __device__ static void in_runs(int count, Use use) {
#pragma unroll
    for (int run = 0; run < warp_size; run += 8) {
      if (run >= count) break;
#pragma unroll
      for (int j = run; j < run + 8; ++j) use(j);
    }
  }

  /// The second column of a pair keeps the value that it had before the first was eliminated.
  template <class Multiplier>
  __device__ void eliminate(Multiplier multiplier_at, unsigned pairs = 0) {
#pragma unroll 1
    for (int k = 0; k < pivots_; ++k) {
      const T result = (pairs << 1 >> k & 1) != 0 ? held_ : x_[0];
      const T multiplier = multiplier_at(k);
      const T* const weights = buffer_[k] + k;
      in_runs(size_ - k, [&](int j) {
        if (j > 0) x_[j - 1] = minus_product(x_[j], multiplier, weights[j]);
      });
      __syncwarp();
      buffer_[k][lane()] = result;
    }
    in_runs(size_ - pivots_, [&](int j) {
      if (pivots_ + j < size_) buffer_[pivots_ + j][lane()] = x_[j];
    });
    __syncwarp();
  }

  TileBuffer<T>& buffer_;
  const int size_;
  const int pivots_;
  const Symmetry symmetry_;
  T x_[warp_size];
  T held_{};
};

}  // namespace sluice::kernels::cuda

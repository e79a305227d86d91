// L D L' of a window of columns with its planned pivots. A thread block takes the window's square and some rows below
// it through the same steps, with a barrier for each column.
//
// This is the critical path of a factorization. Four threads share a row and the loop stays rolled, because code that
// one warp runs once waits mostly for its instructions.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int row_threads = 4;
inline constexpr int most_window_threads = 512;

/// The rows below the square that a block of so many threads takes.
SLUICE_ANYWHERE inline int rows_for(int block_threads) { return block_threads / row_threads - window; }

/// One thread's part: every fourth entry of one row.
template <class T>
class WindowRow {
  static constexpr int rows_in_warp = warp_size / row_threads;
  static constexpr int held = window / row_threads;
  using Column = T[2 * window];  ///< The second half spares `subtract` a test, and goes only into spent entries.

 public:
  /// Bit k of `pairs` is set if column k is the first of a pair.
  __device__ WindowRow(const View<T>& square, const View<T>& below, unsigned pairs, PivotRule<Real<T>> rule)
      : size_(square.cols), stride_(square.stride), pairs_(pairs), rule_(rule) {
    const bool exists = in_square() ? row_ < size_ : row_ - window < below.rows;
    if (exists) data_ = in_square() ? &square(row_, 0) : &below(row_ - window, 0);
  }

  __device__ bool in_square() const { return row_ < window; }
  __device__ int number_below() const { return row_ - window; }

  /// All threads of the block call it. If it `writes`, the row is replaced by its factors, and `upper` gets its column
  /// of U unless that is null. Returns whether this thread found no fault.
  __device__ bool factor(bool writes, T* upper) {
    __shared__ Column columns[window];  // of the square, mirrored, as they are when their turn comes
    __shared__ T inverses[window];
    writes_ = writes;
    upper_ = upper;
    T x[held];
#pragma unroll
    for (int c = 0, j = part_; c < held; ++c, j += row_threads)
      x[c] = data_ != nullptr && j < size_ && j <= row_ ? data_[j * stride_] : T{};

    T before{};
#pragma unroll 1
    for (int first = 0; first < size_; first += row_threads) {
      T own{};
      const auto publish = [&](int k) {
        if (first + part_ == k) own = x[0];
        if (first + part_ == k && in_square()) columns[k][row_] = mirror_of(own, rule_.symmetry);
        if (first + part_ == k && row_ == k) inverses[k] = reciprocal(on_diagonal(own, rule_.symmetry));
        const T w = shuffle(x[0], lane() % rows_in_warp + (k - first) * rows_in_warp);
        __syncthreads();
        return w;
      };
      if (pairs_ == 0 && first + row_threads <= size_) {
#pragma unroll
        for (int step = 0; step < row_threads; ++step) {
          const T w = publish(first + step);
          subtract(x, first, w * inverses[first + step], columns[first + step]);
        }
      } else {
#pragma unroll 1
        for (int k = first; k < min(first + row_threads, size_); ++k) {
          const T w = publish(k);
          if (opens_pair(k - 1)) take_pair(x, first, k - 1, before, w, columns);
          if (is_single(k)) subtract(x, first, w * inverses[k], columns[k]);
          before = w;
        }
      }
      if (const int k = first + part_; k < size_ && is_single(k)) finish_single(k, own, columns[k][k], inverses[k]);
#pragma unroll
      for (int c = 1; c < held; ++c) x[c - 1] = x[c];
    }
    return fine_;
  }

 private:
  __device__ bool opens_pair(int k) const { return k >= 0 && (pairs_ >> k & 1) != 0; }
  __device__ bool is_single(int k) const { return !opens_pair(k) && !opens_pair(k - 1); }

  /// x[0] is in the run of columns from `first` on. Entries that have had their turn may be spoilt.
  __device__ void subtract(T (&x)[held], int first, T l, const T* column) const {
#pragma unroll
    for (int c = 0; c < held / 2; ++c) x[c] = minus_product(x[c], l, column[first + c * row_threads + part_]);
    if (2 * first >= window) return;
#pragma unroll
    for (int c = held / 2; c < held; ++c) x[c] = minus_product(x[c], l, column[first + c * row_threads + part_]);
  }

  __device__ void finish_single(int k, T w, T diagonal, T inverse) {
    const T pivot = on_diagonal(diagonal, rule_.symmetry);
    if (row_ <= k) return finish(k, row_ == k ? pivot : T{}, w, is_invertible(magnitude(pivot)));
    const T l = w * inverse;
    const Real<T> size = magnitude(l);
    finish(k, l, w, size * rule_.threshold <= 1 || size * size * magnitude(pivot) <= rule_.harmless);
  }

  /// `w0` and `w1` are the row's entries in columns k and k + 1.
  __device__ void take_pair(T (&x)[held], int first, int k, T w0, T w1, const Column* columns) {
    const T above = columns[k][k + 1];
    const PairInverse<T> inverse(columns[k][k], mirror_of(above, rule_.symmetry), columns[k + 1][k + 1],
                                 rule_.symmetry);
    T l0 = w0;
    T l1 = w1;
    inverse.scale_row(l0, l1);
    subtract(x, first, l0, columns[k]);
    subtract(x, first, l1, columns[k + 1]);
    if (part_ > 1) return;
    const T l = part_ == 0 ? l0 : l1;
    const T w = part_ == 0 ? w0 : w1;
    const T in_block = row_ == k + part_ ? on_diagonal(w, rule_.symmetry) : row_ == k ? above : T{};
    finish(k + part_, row_ > k + 1 ? l : in_block, w,
           row_ > k + 1 ? magnitude(l) * rule_.threshold <= 1 : inverse.is_sound);
  }

  /// `stored` is what the factors have in column k, and `w` is the entry of L D.
  __device__ void finish(int k, T stored, T w, bool passes) {
    if (data_ == nullptr) return;
    fine_ = fine_ && passes;
    if (writes_) data_[k * stride_] = stored;
    if (upper_ != nullptr) upper_[k] = mirror_of(w, rule_.symmetry);
  }

  const int row_ = warp() * rows_in_warp + lane() % rows_in_warp;  ///< The square's come first.
  const int part_ = lane() / rows_in_warp;
  const int size_;
  const Offset stride_;
  const unsigned pairs_;
  const PivotRule<Real<T>> rule_;
  T* data_ = nullptr;  ///< Null if there is no such row.
  T* upper_ = nullptr;
  bool writes_ = false;
  bool fine_ = true;
};

}  // namespace sluice::kernels::cuda

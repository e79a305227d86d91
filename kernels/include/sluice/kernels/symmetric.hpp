// The arithmetic of L D L' that the CPU and a GPU share. For a Hermitian matrix, L' is the conjugate transpose.
//
// Only the lower triangle of a symmetric front has a meaning. Factoring leaves L below the diagonal, without its ones,
// and D on it. D has blocks of order 1, and blocks of order 2, which are called pairs. The entry just above the
// diagonal, (k, k + 1), is that of D: it is zero unless k and k + 1 are a pair. In a pair, L(k + 1, k) is zero.
#pragma once

#include <cmath>

#include "sluice/kernels/arithmetic.hpp"
#include "sluice/kernels/view.hpp"

namespace sluice::kernels {

/// What the factors assume of a matrix. A real symmetric one counts as Hermitian.
enum class Symmetry : unsigned char { general, symmetric, hermitian };

/// Entry (j, i), given entry (i, j).
template <class T>
SLUICE_KERNEL_INLINE T mirror_of(T x, Symmetry symmetry) {
  return conjugate_if(symmetry == Symmetry::hermitian, x);
}

/// An entry of the diagonal, without the imaginary part that rounding gives it in a Hermitian matrix.
template <class T>
SLUICE_KERNEL_INLINE T on_diagonal(T x, Symmetry symmetry) {
  if constexpr (is_complex<T>) {
    if (symmetry == Symmetry::hermitian) return {x.real(), 0};
  }
  return x;
}

/// When a pivot will do: its multipliers, the entries of L below it, must stay under a limit.
template <class R>
struct PivotRule {
  R threshold;  ///< Multipliers up to its inverse always pass.
  /// A larger multiplier l of a single pivot d passes if l l d, which it takes from the diagonal, is no more than this.
  /// That holds throughout a definite matrix, which therefore needs no pivoting. LU has no use for it.
  R harmless = 0;
  Symmetry symmetry = Symmetry::general;

  SLUICE_KERNEL_INLINE R limit_for_pair() const { return 1 / threshold; }
  SLUICE_KERNEL_INLINE R limit_for(R pivot_size) const {
    const R allowed = std::sqrt(harmless / pivot_size);
    return allowed > 1 / threshold ? allowed : 1 / threshold;
  }
};

/// The pairs that are planned for a panel. There are flags for its columns from `begin` to `end`.
struct PlannedPairs {
  const std::uint8_t* flags = nullptr;
  Index begin = 0;
  Index end = 0;

  /// Whether column k is the first of a pair.
  SLUICE_KERNEL_INLINE bool opens(Index k) const { return k >= begin && k < end && flags[k - begin] != 0; }
};

/// The inverse of a pair. All is first divided by the entry beside the diagonal, which keeps the products in range.
template <class T>
struct PairInverse {
  T top;
  T above;
  T below;
  T bottom;
  T excess;       ///< The determinant, divided by both entries beside the diagonal.
  bool is_sound;  ///< The inverse is finite, and little has cancelled in the determinant.

  /// `beside` is the entry below the diagonal.
  SLUICE_KERNEL_INLINE PairInverse(T first, T beside, T second, Symmetry symmetry) {
    const T over_below = quotient(one<T>(), beside);
    const T over_above = mirror_of(over_below, symmetry);
    const T a = times(on_diagonal(first, symmetry), over_above);
    const T d = times(on_diagonal(second, symmetry), over_below);
    excess = on_diagonal(times(a, d) - one<T>(), symmetry);
    const T scale = quotient(T{} - one<T>(), excess);
    above = times(over_below, scale);
    below = times(over_above, scale);
    top = T{} - times(d, below);
    bottom = T{} - times(a, above);
    is_sound = 4 * magnitude(excess) >= magnitude(times(a, d)) && 4 * magnitude(excess) >= 1 &&
               is_invertible(magnitude(beside)) && is_invertible(magnitude(top) + magnitude(above) + magnitude(bottom));
  }

  /// (x, y) = (x, y) * inverse: turns a row of the pair's columns into its multipliers.
  SLUICE_KERNEL_INLINE void scale_row(T& x, T& y) const {
    const T first = times(x, top) + times(y, below);
    y = times(x, above) + times(y, bottom);
    x = first;
  }
};

/// The D in a factored square of pivots.
template <class T>
struct BlockDiagonal {
  View<const T> square;
  Symmetry symmetry;

  SLUICE_KERNEL_INLINE bool opens_pair(Index k) const {
    return k >= 0 && k + 1 < square.cols && magnitude(square(k, k + 1)) != 0;
  }
  /// The other pivot of k's pair, or k itself.
  SLUICE_KERNEL_INLINE Index partner(Index k) const { return opens_pair(k) ? k + 1 : opens_pair(k - 1) ? k - 1 : k; }
  /// D(other, k), for the partner of k in a pair.
  SLUICE_KERNEL_INLINE T coupling(Index other, Index k) const {
    return other < k ? square(other, k) : mirror_of(square(k, other), symmetry);
  }

  /// Entry (k, i) of U = D L', given row i of L.
  SLUICE_KERNEL_INLINE T upper(const View<const T>& l, Index k, Index i) const {
    const Index other = partner(k);
    const T own = times(l(i, k), square(k, k));
    return mirror_of(other == k ? own : own + times(l(i, other), coupling(other, k)), symmetry);
  }

  /// y = inverse(D) y in the block that begins with pivot k. Returns the block's order. For a Hermitian matrix the
  /// result is conjugated, so that the solve can go on with the plain transpose of L.
  SLUICE_KERNEL_INLINE Index divide_block(Index k, T* y) const {
    if (!opens_pair(k)) {
      y[k] = mirror_of(quotient(y[k], square(k, k)), symmetry);
      return 1;
    }
    const PairInverse<T> inverse(square(k, k), coupling(k + 1, k), square(k + 1, k + 1), symmetry);
    const T first = times(inverse.top, y[k]) + times(inverse.above, y[k + 1]);
    y[k + 1] = mirror_of(times(inverse.below, y[k]) + times(inverse.bottom, y[k + 1]), symmetry);
    y[k] = mirror_of(first, symmetry);
    return 2;
  }

  SLUICE_KERNEL_INLINE void divide(T* y) const {
    for (Index k = 0; k < square.cols;) k += divide_block(k, y);
  }
};

/// The rows of a symmetric front at the top of an addend that do not keep their order in the parent. Pivoting and
/// delays cause them. Some of their entries below the diagonal belong above the parent's, and have to be mirrored.
/// The addend starts on the diagonal, and `map` has the parent's row for each of its own.
SLUICE_KERNEL_INLINE Index disordered_rows(const Index* map, Index rows, Index cols) {
  Index disordered = 0;
  for (Index i = 0, last = -1; i < rows; ++i) {
    if (map[i] < last) disordered = i + 1;
    if (i < cols && map[i] > last) last = map[i];
  }
  return disordered;
}

}  // namespace sluice::kernels

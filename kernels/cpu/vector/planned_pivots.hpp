// L D L' of a few columns, with the pivots and pairs that were planned and without a search.
#pragma once

#include "cpu/vector/column_product.hpp"
#include "cpu/vector/symmetric.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// The most columns that it takes: their vectors stay in registers.
template <class T>
inline constexpr int leaf_width = symmetric_scratch_columns / parts<T>;

/// Factors the square at the top by itself, and then takes the rows below it through in one pass.
template <int Width, class T>
class PlannedPivots {
 public:
  /// Bit k of `pairs` is set if column k is the first of a pair.
  SLUICE_INLINE PlannedPivots(unsigned pairs, const PivotRule<Real<T>>& rule) : pairs_(pairs), rule_(rule) {}

  /// Returns false, and leaves `a` as it was, if a pivot fails. `backup` has room for `a`.
  SLUICE_INLINE bool factor(const View<T>& a, T* backup) {
    SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
      SLUICE_UNROLL for (int i = j; i < Width; ++i) square_[j][i] = a(i, j);
    }
    if (!factor_square()) return false;
    const View<T> below = a.row_range(Width, a.rows);
    const View<T> saved = packed(backup, below.rows, Width);
    const Real<T> largest = solve_rows(below, saved);
    if (!(largest <= rule_.limit_for_pair()) && !are_harmless(below)) {
      for (Index j = 0; j < Width; ++j) std::memcpy(below.column(j), saved.column(j), below.rows * sizeof(T));
      return false;
    }
    SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
      SLUICE_UNROLL for (int i = j > 0 ? j - 1 : 0; i < Width; ++i) a(i, j) = square_[j][i];
    }
    return true;
  }

 private:
  SLUICE_INLINE bool opens_pair(int k) const { return k >= 0 && k + 1 < Width && (pairs_ >> k & 1) != 0; }
  SLUICE_INLINE T mirrored(T x) const { return mirror_of(x, rule_.symmetry); }

  SLUICE_INLINE bool factor_square() {
    bool fine = true;
    SLUICE_UNROLL for (int k = 0; k < Width; ++k) {
      if (opens_pair(k - 1)) continue;
      if (k > 0) square_[k][k - 1] = T{};
      fine &= opens_pair(k) ? take_pair(k) : take_single(k);
    }
    return fine;
  }

  /// The rows go from the last up, so that those still needed have not become multipliers yet.
  SLUICE_INLINE bool take_single(int k) {
    const T pivot = square_[k][k] = on_diagonal(square_[k][k], rule_.symmetry);
    own_[k] = quotient(T{1}, pivot);
    bool fine = is_invertible(magnitude(pivot));
    SLUICE_UNROLL for (int i = Width - 1; i > k; --i) {
      const T l = times(square_[k][i], own_[k]);
      SLUICE_UNROLL for (int j = k + 1; j <= i; ++j) square_[j][i] -= times(l, mirrored(square_[k][j]));
      square_[k][i] = l;
      fine &= passes(magnitude(l), k);
    }
    return fine;
  }

  [[gnu::noinline]] bool take_pair(int k) {
    T* const first = square_[k];
    T* const second = square_[k + 1];
    const PairInverse<T> inverse(first[k], first[k + 1], second[k + 1], rule_.symmetry);
    own_[k] = inverse.top, other_[k] = inverse.below, other_[k + 1] = inverse.above, own_[k + 1] = inverse.bottom;
    first[k] = on_diagonal(first[k], rule_.symmetry);
    second[k + 1] = on_diagonal(second[k + 1], rule_.symmetry);
    second[k] = mirrored(first[k + 1]);
    first[k + 1] = T{};
    bool fine = inverse.is_sound;
    for (int i = Width - 1; i > k + 1; --i) {
      T x = first[i];
      T y = second[i];
      inverse.scale_row(x, y);
      for (int j = k + 2; j <= i; ++j) square_[j][i] -= times(x, mirrored(first[j])) + times(y, mirrored(second[j]));
      first[i] = x, second[i] = y;
      fine &= passes(magnitude(x), k) && passes(magnitude(y), k);
    }
    return fine;
  }

  /// Returns the largest multiplier.
  SLUICE_INLINE Real<T> solve_rows(const View<T>& rows, const View<T>& saved) const {
    LargestMagnitude<T> largest;
    for_each_vector<T>(rows.rows, [&](Index i, auto access) SLUICE_INLINE_LAMBDA {
      Vector<T> x[Width];
      SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
        x[j] = access.get(rows.column(j) + i);
        access.put(saved.column(j) + i, x[j]);
        SLUICE_UNROLL for (int k = 0; k < j; ++k) x[j] -= times_scalar(x[k], mirrored(square_[k][j]));
      }
      SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
        Vector<T> l = times_scalar(x[j], own_[j]);
        if (pairs_ != 0 && opens_pair(j)) l += times_scalar(x[j + 1], other_[j]);
        if (pairs_ != 0 && opens_pair(j - 1)) l += times_scalar(x[j - 1], other_[j]);
        largest.take(l);
        access.put(rows.column(j) + i, l);
      }
    });
    return largest.value();
  }

  SLUICE_INLINE bool passes(Real<T> multiplier, int k) const {
    if (multiplier * rule_.threshold <= 1) return true;
    return !opens_pair(k) && !opens_pair(k - 1) && multiplier <= rule_.limit_for(magnitude(square_[k][k]));
  }

  [[gnu::noinline]] bool are_harmless(const View<T>& l) const {
    for (int k = 0; k < Width; ++k) {
      if (!passes(largest_magnitude(l.column(k), l.rows), k)) return false;
    }
    return true;
  }

  const unsigned pairs_;
  const PivotRule<Real<T>> rule_;
  T square_[Width][Width];  ///< By columns.
  T own_[Width];            ///< The diagonal of the inverse of D.
  T other_[Width];          ///< In a pair, the other entry of that column of the inverse.
};

template <int Width, class T>
[[gnu::noinline]] bool factor_as_planned(const View<T>& a, unsigned pairs, const PivotRule<Real<T>>& rule, T* backup) {
  return PlannedPivots<Width, T>(pairs, rule).factor(a, backup);
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

// Products of a matrix with one vector. They read the matrix once, a few columns at a time, from top to bottom.
#pragma once

#include <algorithm>

#include "cpu/vector/simd.hpp"
#include "sluice/kernels/view.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// How many columns are swept together.
inline constexpr int sweep_width = 4;

template <class T>
SLUICE_INLINE Real<T> largest_magnitude(const T* x, Index count) {
  LargestMagnitude<T> largest;
  for_each_vector<T>(count, [&](Index i, auto access) { largest.take(access.get(x + i)); });
  return largest.value();
}

/// Where to halve `size` columns, so that the first part is a multiple of `unit`.
inline Index split_point(Index size, Index unit) { return (size + 2 * unit - 1) / (2 * unit) * unit; }

/// y -= a * x, where a has `Width` columns.
template <int Width, class T>
SLUICE_INLINE void subtract_columns(ConstView<T> a, const T* x, T* y) {
  T factors[Width];
  SLUICE_UNROLL for (int j = 0; j < Width; ++j) factors[j] = x[j];
  for_each_vector<T>(a.rows, [&](Index i, auto access) {
    Vector<T> sums[2] = {access.get(y + i), {}};
    SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
      const Vector<T> column = access.get(a.column(j) + i);
      SLUICE_UNROLL for (int p = 0; p < parts<T>; ++p) sums[p] -= column * part(factors[j], p);
    }
    access.put(y + i, is_complex<T> ? sums[0] + times_i(sums[1]) : sums[0]);
  });
}

/// y -= transpose(a) * x, where a has `Width` columns.
template <int Width, class T>
SLUICE_INLINE void subtract_dots(ConstView<T> a, const T* x, T* y) {
  Vector<T> sums[Width][parts<T>] = {};
  for_each_vector<T>(a.rows, [&](Index i, auto access) {
    const Vector<T> factors = access.get(x + i);
    SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
      const Vector<T> column = access.get(a.column(j) + i);
      sums[j][0] += column * factors;
      if constexpr (is_complex<T>) sums[j][1] += column * exchanged<1>(factors);
    }
  });
  const auto add = [](Vector<T> u, Vector<T> v) { return u + v; };
  SLUICE_UNROLL for (int j = 0; j < Width; ++j) {
    const T straight = reduce<T>(sums[j][0], add);
    if constexpr (is_complex<T>) {
      const T crossed = reduce<T>(sums[j][1], add);
      y[j] -= T{straight.real() - straight.imag(), crossed.real() + crossed.imag()};
    } else {
      y[j] -= straight;
    }
  }
}

/// y -= a * x.
template <class T>
void subtract_vector_product(const ConstView<T>& a, const T* x, T* y) {
  for (Index j = 0; j < a.cols; j += sweep_width) {
    with_constant<sweep_width>(a.cols - j,
                               [&](auto width) { subtract_columns<width>(a.col_range(j, j + width), x + j, y); });
  }
}

/// y -= transpose(a) * x.
template <class T>
void subtract_transposed_vector_product(const ConstView<T>& a, const T* x, T* y) {
  for (Index j = 0; j < a.cols; j += sweep_width) {
    with_constant<sweep_width>(a.cols - j,
                               [&](auto width) { subtract_dots<width>(a.col_range(j, j + width), x, y + j); });
  }
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

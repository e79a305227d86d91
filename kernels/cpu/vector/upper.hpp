// U = D L', which lets L D L' use the same products as LU. Squares of L are transposed in registers.
#pragma once

#include "cpu/vector/simd.hpp"
#include "cpu/vector/symmetric.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// The vector whose element e is `value(e)`.
template <class T, class Value>
SLUICE_INLINE Vector<T> vector_of(Value value) {
  return [&]<int... E>(std::integer_sequence<int, E...>) { return Vector<T>{static_cast<Real<T>>(value(E))...}; }
  (std::make_integer_sequence<int, lanes<Real<T>>>());
}

/// Exchanges the two blocks beside the diagonal, and goes on within the blocks of half the order.
template <class T, int Order = lanes<T> / 2>
SLUICE_INLINE void transpose(Vector<T> (&v)[lanes<T>]) {
  if constexpr (Order > 0) {
    constexpr int distance = Order * parts<T>;
    const auto in_lower_block = vector_of<T>([](int e) { return e & distance; }) != 0;
    SLUICE_UNROLL for (int j = 0; j < lanes<T>; ++j) {
      if ((j & Order) != 0) continue;
      const Vector<T> left = v[j];
      v[j] = in_lower_block ? exchanged<distance>(v[j + Order]) : left;
      v[j + Order] = in_lower_block ? v[j + Order] : exchanged<distance>(left);
    }
    transpose<T, Order / 2>(v);
  }
}

/// Makes `width` rows of U, from row `first` on. They fit in one vector, which `rows` stores.
template <class T, class Rows>
SLUICE_INLINE void make_upper_rows(const BlockDiagonal<T>& d, const View<const T>& l, Index first, Index width,
                                   Rows rows, const View<T>& u) {
  const bool conjugates = is_complex<T> && d.symmetry == Symmetry::hermitian;
  const Vector<T> signs = vector_of<T>([&](int e) { return conjugates && e % 2 == 1 ? -1 : 1; });
  T pivots[lanes<T>];
  T couplings[lanes<T>];
  const T* partners[lanes<T>];
  for (Index t = 0, k = first; t < width; ++t, ++k) {
    const Index other = d.partner(k);
    pivots[t] = d.square(k, k);
    partners[t] = other == k ? nullptr : l.column(other);
    if (other != k) couplings[t] = d.coupling(other, k);
  }
  for_each_vector<T>(u.cols, [&](Index i, auto access) SLUICE_INLINE_LAMBDA {
    Vector<T> v[lanes<T>];
    SLUICE_UNROLL for (int t = 0; t < lanes<T>; ++t) {
      v[t] = Vector<T>{};
      if (t >= width) continue;
      v[t] = times_scalar(access.get(l.column(first + t) + i), pivots[t]);
      if (partners[t] != nullptr) v[t] += times_scalar(access.get(partners[t] + i), couplings[t]);
      if constexpr (is_complex<T>) v[t] *= signs;
    }
    transpose<T>(v);
    SLUICE_UNROLL for (int t = 0; t < lanes<T>; ++t) {
      if (i + t < u.cols) rows.put(u.column(i + t) + first, v[t]);
    }
  });
}

template <class T>
void make_upper(const BlockDiagonal<T>& d, ConstView<T> l, View<T> u) {
  constexpr Index columns_together = 128;  // of U, which stay in the cache until they are full
  for (Index begin = 0; begin < u.cols; begin += columns_together) {
    const Index end = begin + columns_together < u.cols ? begin + columns_together : u.cols;
    for_each_vector<T>(u.rows, [&](Index k, auto rows) SLUICE_INLINE_LAMBDA {
      const Index width = std::is_same_v<decltype(rows), AllLanes<T>> ? lanes<T> : u.rows - k;
      make_upper_rows(d, l.row_range(begin, end), k, width, rows, u.col_range(begin, end));
    });
  }
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

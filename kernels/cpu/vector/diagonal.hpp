// LU without a search for pivots, for a front that fits in a cache. It takes as many pivots at a time as a vector has
// lanes: their rows are then one vector of each column, and are eliminated within it.
#pragma once

#include "cpu/vector/triangle.hpp"
#include "sluice/kernels/cpu.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// Turns `Width` columns, which are whole vectors, into L and U. Returns whether the diagonal passed as pivots.
template <int Width, class T>
[[gnu::noinline]] bool factor_columns(T* a, Offset stride, Index rows, Real<T> threshold) {
  Vector<T> x[Width];
  T inverses[Width];
  bool invertible = true;
  LargestMagnitude<T> multiplier;
  SLUICE_UNROLL for (int j = 0; j < Width; ++j) x[j] = load(a + j * stride);
  for_constants<Width>([&](auto k) SLUICE_INLINE_LAMBDA {
    const T pivot = lane<k, T>(x[k]);
    invertible &= is_invertible(magnitude(pivot));
    inverses[k] = quotient(T{1}, pivot);
    const Vector<T> lower = spliced<k, T>(Vector<T>{}, times_scalar(x[k], inverses[k]));
    multiplier.take(lower);
    store(a + k * stride, spliced<k, T>(x[k], lower));
    SLUICE_UNROLL for (int j = k + 1; j < Width; ++j) x[j] = minus_lane_times<k, T>(x[j], lower);
  });
  for (Index i = lanes<T>; i < rows; i += lanes<T>) {
    SLUICE_UNROLL for (int j = 0; j < Width; ++j) x[j] = load(a + j * stride + i);
    SLUICE_UNROLL for (int k = 0; k < Width; ++k) {
      x[k] = times_scalar(x[k], inverses[k]);
      multiplier.take(x[k]);
      store(a + k * stride + i, x[k]);
      SLUICE_UNROLL for (int j = k + 1; j < Width; ++j) x[j] -= times_scalar(x[k], a[j * stride + k]);
    }
  }
  return invertible && threshold * multiplier.value() <= 1;
}

template <class T>
SLUICE_INLINE void copy_packed(const T* from, Offset stride, Index rows, Index cols, T* to) {
  if (rows == 0) return;
  const Index whole = (rows - 1) / lanes<T> * lanes<T>;
  const FirstLanes<T> last(rows - whole);
  for (Index j = 0; j < cols; ++j, from += stride, to += rows) {
    for (Index i = 0; i < whole; i += lanes<T>) store(to + i, load(from + i));
    last.put(to + whole, last.get(from + whole));
  }
}

/// With so few pivots, the calls of the blocked method would take longer than its arithmetic.
template <int Pivots, class T>
[[gnu::noinline]] bool factor_narrow(T* work, Offset stride, Real<T> threshold, const FrontView<T>& front) {
  const Index border = front.border;
  if (!factor_columns<Pivots>(work, stride, Pivots + border, threshold)) return false;
  T* upper = front.upper;
  T* contribution = front.contribution;
  for (Index j = 0; j < border; ++j, upper += Pivots, contribution += border) {
    const T* column = work + (Pivots + j) * stride;
    T u[Pivots];
    SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) u[k] = column[k];
    substitute<Triangle::lower, Pivots, T>({work, Pivots, Pivots, stride}, u);
    SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) upper[k] = u[k];
    for_each_vector<T>(border, [&](Index i, auto access) SLUICE_INLINE_LAMBDA {
      Vector<T> sum = access.get(column + Pivots + i);
      SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) sum -=
          times_scalar(access.get(work + k * stride + Pivots + i), u[k]);
      access.put(contribution + i, sum);
    });
  }
  copy_packed(work, stride, Pivots + border, Pivots, front.panel);
  return true;
}

template <class T>
bool factor_on_diagonal(T* work, Real<T> threshold, const FrontView<T>& front) {
  const Index pivots = front.pivots;
  const Index border = front.border;
  const Index order = pivots + border;
  const Offset stride = padded_order<T>(order);
  constexpr Index narrow = std::min(lanes<T>, 4);
  bool passed = false;
  if (pivots > 0 && pivots <= narrow && pivots * border <= 64) {
    with_constant<narrow>(pivots, [&](auto known) { passed = factor_narrow<known>(work, stride, threshold, front); });
    return passed;
  }
  const View<T> a = {work, (order + lanes<T> - 1) / lanes<T> * lanes<T>, order, stride};
  for (Index k = 0; k < pivots; k += lanes<T>) {
    const Index next = k + lanes<T>;
    with_constant<lanes<T>>(pivots - k, [&](auto width) SLUICE_INLINE_LAMBDA {
      passed = factor_columns<width>(&a(k, k), stride, order - k, threshold);
      solve_in_lanes<width, T>(&a(k, k), stride, &a(k, k + width), stride, order - k - width);
    });
    if (!passed) return false;
    if (next >= pivots) break;
    const View<T> l = a.block(next, k, a.rows - next, lanes<T>);
    const View<T> u = a.block(k, next, lanes<T>, order - next);
    const Index open = pivots - next;
    subtract_product(l, u.col_range(0, open), a.block(next, next, l.rows, open));
    subtract_product(l.row_range(0, open), u.col_range(open, u.cols), a.block(next, pivots, open, border));
  }
  copy_packed(work, stride, order, pivots, front.panel);
  if (border == 0) return true;
  copy_packed(a.column(pivots), stride, pivots, border, front.upper);
  if (pivots == 0) {
    copy_packed(work, stride, border, border, front.contribution);
  } else {
    multiply<T>(a.block(pivots, 0, border, pivots), a.block(0, pivots, pivots, border), {&a(pivots, pivots), stride},
                front.contribution_view());
  }
  return true;
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

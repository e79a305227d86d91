// See sluice/kernels/sweep.hpp. A small front is solved with in place, with its pivots' rows in registers. A large one
// gathers its rows first.
#pragma once

#include "cpu/vector/triangle.hpp"
#include "sluice/kernels/sweep.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

template <class T>
inline constexpr int most_pivots_in_place = 8 / parts<T>;
inline constexpr Index most_entries_in_place = 256;

template <Triangle Which, int Pivots, class T>
SLUICE_INLINE void solve_in_place(const T* panel, Index border, const Index* rows, T* own, T* w) {
  const Offset order = Pivots + border;
  const View<const T> square = {panel, Pivots, Pivots, order};
  const auto coupling = [&](Offset i, int k) SLUICE_INLINE_LAMBDA {
    return is_lower(Which) ? panel[k * order + Pivots + i] : panel[(order + i) * Pivots + k];
  };
  T x[Pivots];
  SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) x[k] = own[k];
  if constexpr (is_forward(Which)) substitute<Which, Pivots>(square, x);
  for (Offset i = 0; i < border; ++i) {
    T other = w[rows[i]];
    SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) {
      is_forward(Which) ? other -= times(coupling(i, k), x[k]) : x[k] -= times(coupling(i, k), other);
    }
    if constexpr (is_forward(Which)) w[rows[i]] = other;
  }
  if constexpr (!is_forward(Which)) substitute<Which, Pivots>(square, x);
  SLUICE_UNROLL for (int k = 0; k < Pivots; ++k) own[k] = x[k];
}

template <Triangle Which, class T>
[[gnu::noinline]] void solve_gathered(const SweptFront<T>& front, const Index* rows, Index first, const View<T>& w,
                                      T* scratch) {
  const Index pivots = front.pivots;
  const Index border = front.border;
  const View<T> own = packed(scratch, pivots + border, w.cols);
  for (Index j = 0; j < w.cols; ++j) {
    for (Index i = 0; i < pivots; ++i) own(i, j) = w(first + i, j);
    for (Index i = 0; i < border; ++i) own(pivots + i, j) = w(rows[i], j);
  }
  solve_front_with<Which, T>({front.panel, front.panel + Offset{own.rows} * pivots, nullptr, pivots, border}, own);
  for (Index j = 0; j < w.cols; ++j) {
    for (Index i = 0; i < pivots; ++i) w(first + i, j) = own(i, j);
    for (Index i = 0; i < border && is_forward(Which); ++i) w(rows[i], j) = own(pivots + i, j);
  }
}

/// Asks for the start of what a solve will read of a front, which the hardware cannot foresee.
template <Triangle Which, class T>
SLUICE_INLINE void prefetch_front(const SweptFront<T>& front) {
  constexpr Offset line = 64 / sizeof(T);
  const Offset panel = Offset{front.pivots + front.border} * front.pivots;
  const Offset entries = is_lower(Which) ? panel : panel + Offset{front.pivots} * front.border;
  for (Offset k = 0; k < entries && k < 64 * line; k += line) __builtin_prefetch(front.panel + k);
}

template <Triangle Which, class T>
void sweep_with(Symmetry symmetry, const SweptFront<T>* fronts, Offset count, Index first, const Index* rows,
                const View<T>& w, T* scratch) {
  constexpr Offset step = is_forward(Which) ? 1 : -1;
  constexpr Offset ahead = 2;
  for (const SweptFront<T>* front = is_forward(Which) ? fronts : fronts + count - 1; count > 0;
       --count, front += step) {
    const Index pivots = front->pivots;
    const Index border = front->border;
    if (count > ahead && Offset{pivots} * border > 32) prefetch_front<Which>(front[ahead * step]);
    if (!is_forward(Which)) first -= pivots, rows -= border;
    if (w.cols == 1 && pivots <= most_pivots_in_place<T> && Offset{pivots} * border <= most_entries_in_place) {
      if (pivots > 0) {
        with_constant<most_pivots_in_place<T>>(pivots, [&](auto known) SLUICE_INLINE_LAMBDA {
          solve_in_place<Which, known>(front->panel, border, rows, w.data + first, w.data);
        });
      }
    } else {
      solve_gathered<Which>(*front, rows, first, w, scratch);
    }
    for (Index j = 0; Which == Triangle::lower && symmetry != Symmetry::general && j < w.cols; ++j) {
      BlockDiagonal<T>{{front->panel, pivots, pivots, pivots + border}, symmetry}.divide(w.column(j) + first);
    }
    if (is_forward(Which)) first += pivots, rows += border;
  }
}

template <class T>
void sweep_fronts(Triangle triangle, Symmetry symmetry, std::span<const SweptFront<T>> fronts, Index pivots,
                  std::span<const Index> borders, View<T> w, T* scratch) {
  if (fronts.empty()) return;
  with_triangle(triangle, [&](auto which) {
    const bool forward = is_forward(which());
    sweep_with<which()>(symmetry, fronts.data(), fronts.size(), forward ? 0 : pivots,
                        borders.data() + (forward ? 0 : borders.size()), w, scratch);
  });
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

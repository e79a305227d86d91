// Triangular solves, by substitution: no block is ever inverted.
#pragma once

#include "cpu/vector/lanes.hpp"
#include "cpu/vector/product.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// Solves with a triangle of order `Order` for one vector, in registers.
template <Triangle Which, int Order, class T>
SLUICE_INLINE void substitute(View<const T> lu, T* __restrict b) {
  T x[Order];
  SLUICE_UNROLL for (int step = 0; step < Order; ++step) {
    const int i = is_forward(Which) ? step : Order - 1 - step;
    x[i] = b[i];
    SLUICE_UNROLL for (int earlier = 0; earlier < step; ++earlier) {
      const int j = is_forward(Which) ? earlier : Order - 1 - earlier;
      x[i] -= times(is_transposed(Which) ? lu(j, i) : lu(i, j), x[j]);
    }
    if (!is_lower(Which)) x[i] = quotient(x[i], lu(i, i));
    b[i] = x[i];
  }
}

/// Solves for one vector in a single pass over the columns of `panel`. For L, the rows below the square take part.
template <Triangle Which, class T>
void solve_vector(const View<const T>& panel, T* x) {
  const Index sweeps = (panel.cols + sweep_width - 1) / sweep_width;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const Index j = (is_forward(Which) ? sweep : sweeps - 1 - sweep) * sweep_width;
    with_constant<sweep_width>(panel.cols - j, [&](auto width) {
      const Index first = is_lower(Which) ? j + width : 0;
      const View<const T> rest = panel.block(first, j, is_lower(Which) ? panel.rows - first : j, width);
      if constexpr (is_transposed(Which)) subtract_dots<width>(rest, x + first, x + j);
      substitute<Which, width>(panel.block(j, j, width, width), x + j);
      if constexpr (!is_transposed(Which)) subtract_columns<width>(rest, x + j, x + first);
    });
  }
}

/// Solves with an L that is no taller than a vector, within the vector that holds each column of b.
template <int Order, class T>
[[gnu::noinline]] void solve_in_lanes(const T* lu, Offset lu_stride, T* b, Offset b_stride, Index cols) {
  const auto rows = [] {
    if constexpr (Order == lanes<T>) {
      return AllLanes<T>();
    } else {
      return FirstLanes<T>(Order);
    }
  }();
  Vector<T> lower[Order];
  for_constants<Order - 1>(
      [&](auto k) SLUICE_INLINE_LAMBDA { lower[k] = spliced<k, T>(Vector<T>{}, rows.get(lu + k * lu_stride)); });
  const auto solve_columns = [&]<int Cols>(std::integral_constant<int, Cols>) SLUICE_INLINE_LAMBDA {
    for (; cols >= Cols && Order > 1; cols -= Cols, b += Cols * b_stride) {
      Vector<T> x[Cols];
      SLUICE_UNROLL for (int j = 0; j < Cols; ++j) x[j] = rows.get(b + j * b_stride);
      for_constants<Order - 1>([&](auto k) SLUICE_INLINE_LAMBDA {
        SLUICE_UNROLL for (int j = 0; j < Cols; ++j) x[j] = minus_lane_times<k, T>(x[j], lower[k]);
      });
      SLUICE_UNROLL for (int j = 0; j < Cols; ++j) rows.put(b + j * b_stride, x[j]);
    }
  };
  solve_columns(std::integral_constant<int, 6>());
  solve_columns(std::integral_constant<int, 1>());
}

/// Solves for several vectors by halving the triangle, which turns nearly all the work into products.
template <Triangle Which, class T>
void solve_block(const View<const T>& lu, const View<T>& b) {
  constexpr bool in_lanes = Which == Triangle::lower && lanes<T> >= sweep_width;
  if (in_lanes && lu.cols <= lanes<T>) {
    return with_constant<lanes<T>>(
        lu.cols, [&](auto order) { solve_in_lanes<order>(lu.data, lu.stride, b.data, b.stride, b.cols); });
  }
  if (lu.cols <= sweep_width) {
    return with_constant<sweep_width>(lu.cols, [&](auto order) {
      for (Index j = 0; j < b.cols; ++j) substitute<Which, order>(lu, b.column(j));
    });
  }
  const Index head = split_point(lu.cols, in_lanes ? lanes<T> : sweep_width);
  const Index tail = lu.cols - head;
  const View<const T> triangles[] = {lu.block(0, 0, head, head), lu.block(head, head, tail, tail)};
  const View<T> halves[] = {b.row_range(0, head), b.row_range(head, b.rows)};
  const View<const T> coupling = is_lower(Which) ? lu.block(head, 0, tail, head) : lu.block(0, head, head, tail);
  constexpr int first = is_forward(Which) ? 0 : 1;
  solve_block<Which>(triangles[first], halves[first]);
  (is_transposed(Which) ? subtract_transposed_product<T> : subtract_product<T>)(coupling, halves[first],
                                                                                halves[1 - first]);
  solve_block<Which>(triangles[1 - first], halves[1 - first]);
}

template <Triangle Which, class T>
void solve_square(const View<const T>& lu, const View<T>& b) {
  if (b.empty()) return;
  b.cols == 1 ? solve_vector<Which>(lu, b.data) : solve_block<Which>(lu, b);
}

template <Triangle Which, class T>
void solve_front_with(const FrontView<const T>& front, const View<T>& w) {
  const View<const T> panel = front.panel_view();
  if (is_lower(Which) && w.cols == 1) return solve_vector<Which>(panel, w.data);
  const View<const T> coupling = is_lower(Which) ? panel.row_range(front.pivots, panel.rows) : front.upper_view();
  const View<T> top = w.row_range(0, front.pivots);
  const View<T> bottom = w.row_range(front.pivots, panel.rows);
  constexpr auto subtract = is_transposed(Which) ? subtract_transposed_product<T> : subtract_product<T>;
  if (!is_forward(Which)) subtract(coupling, bottom, top);
  solve_square<Which>(panel.row_range(0, front.pivots), top);
  if (is_forward(Which)) subtract(coupling, top, bottom);
}

/// Calls `body` with `triangle` as a compile-time constant.
template <class Body>
SLUICE_INLINE void with_triangle(Triangle triangle, Body body) {
  with_constant<4>(static_cast<Index>(triangle) + 1,
                   [&](auto number) { body(std::integral_constant<Triangle, static_cast<Triangle>(number - 1)>()); });
}

template <class T>
void solve_triangle(Triangle triangle, ConstView<T> lu, View<T> b) {
  with_triangle(triangle, [&](auto which) { solve_square<which()>(lu, b); });
}

template <class T>
void solve_front(Triangle triangle, ConstFrontView<T> front, View<T> w) {
  with_triangle(triangle, [&](auto which) { solve_front_with<which()>(front, w); });
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

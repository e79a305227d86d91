#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/blas.hpp"

namespace sluice::kernels::cpu {
namespace {

/// Applies the exchanges first .. last - 1.
template <class T>
void swap_range(View<T> a, const Index* row_swaps, Index first, Index last) {
  while (first < last && row_swaps[first] == first) ++first;
  for (Index j = 0; j < a.cols && first < last; ++j) {
    for (Index i = first; i < last; ++i) std::swap(a(i, j), a(row_swaps[i], j));
  }
}

template <class T>
struct Panel {
  View<T> a;
  Index candidates;
  Real<T> threshold;
  Index* row_swaps;
  Index* column_order;

  Index diagonal_row(Index k) const {
    Index row = column_order[k];
    for (Index i = 0; i < k; ++i) row = row == i ? row_swaps[i] : row == row_swaps[i] ? i : row;
    return row;
  }

  bool eliminate_column(Index k) const {
    if (k >= candidates) return false;
    T* column = a.column(k);
    Real<T> largest = 0;
    Index best = k;
    for (Index i = k; i < a.rows; ++i) {
      const Real<T> size = magnitude(column[i]);
      if (std::isnan(size)) return false;
      if (size > largest && i < candidates) best = i;
      largest = std::max(largest, size);
    }
    const auto acceptable = [&](Index i) { return column[i] != T{0} && magnitude(column[i]) >= threshold * largest; };
    const Index diagonal = diagonal_row(k);
    if (diagonal >= k && diagonal < candidates && acceptable(diagonal)) best = diagonal;
    if (!acceptable(best)) return false;
    row_swaps[k] = best;
    std::swap(column[k], column[best]);
    for (Index i = k + 1; i < a.rows; ++i) column[i] /= column[k];
    return true;
  }

  void update(Index first, Index last, View<T> columns) const {
    if (first == last || columns.cols == 0) return;
    swap_range(columns, row_swaps, first, last);
    const View<T> l = a.col_range(first, last);
    solve_triangle(Triangle::lower, l.row_range(first, last), columns.row_range(first, last));
    subtract_product(l.row_range(last, a.rows), columns.row_range(first, last), columns.row_range(last, a.rows));
  }

  Index eliminate(Index begin, Index end) const {
    if (end - begin == 1) return begin + (eliminate_column(begin) ? 1 : 0);
    const Index middle = (begin + end) / 2;
    const Index left = eliminate(begin, middle);
    update(begin, left, a.col_range(middle, end));
    const Index rejected = middle - left;
    for (Index i = 0; i < rejected; ++i) {
      std::swap_ranges(a.column(left + i), a.column(left + i) + a.rows, a.column(end - 1 - i));
      std::swap(column_order[left + i], column_order[end - 1 - i]);
    }
    const Index right = eliminate(left, end - rejected);
    swap_range(a.col_range(begin, left), row_swaps, left, right);
    update(left, right, a.col_range(end - rejected, end));
    return right;
  }
};

}  // namespace

template <class T>
Index factor_panel(View<T> panel, Index candidates, Real<T> threshold, Index* row_swaps, Index* column_order) {
  std::iota(column_order, column_order + panel.cols, 0);
  const Panel<T> work = {panel, candidates, threshold, row_swaps, column_order};
  Index done = 0;
  while (done < panel.cols) {
    const Index next = work.eliminate(done, panel.cols);
    if (next == done) break;
    swap_range(panel.col_range(0, done), row_swaps, done, next);
    done = next;
  }
  return done;
}

template <class T>
void swap_rows(View<T> a, const Index* row_swaps, Index count) {
  swap_range(a, row_swaps, 0, count);
}

template <class T>
void solve_triangle(Triangle triangle, ConstView<T> lu, View<T> b) {
  blas::trsm(triangle, lu, b);
}

template <class T>
void subtract_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  blas::gemm(false, a, b, 1, c);
}

template <class T>
void negated_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  blas::gemm(false, a, b, 0, c);
}

template <class T>
void subtract_transposed_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  blas::gemm(true, a, b, 1, c);
}

template <class T>
void extend_add(ConstView<T> source, const Index* row_map, const Index* col_map, Index first_col, View<T> target,
                Index first_row) {
  for (Index j = 0; j < source.cols; ++j) {
    const Index col = col_map[j] - first_col;
    if (col < 0 || col >= target.cols) continue;
    for (Index i = 0; i < source.rows; ++i) {
      const Index row = row_map[i] - first_row;
      if (row >= 0 && row < target.rows) target(row, col) += source(i, j);
    }
  }
}

template <class T>
void extend_add(ConstView<T> source, const Index* row_map, const Index* col_map, FrontView<T> target) {
  for (Index j = 0; j < source.cols; ++j) {
    for (Index i = 0; i < source.rows; ++i) target(row_map[i], col_map[j]) += source(i, j);
  }
}

template <class T>
Index factor_front(FrontView<T> front, Real<T> threshold, Index* row_swaps, Index* column_order) {
  const Index p = factor_panel(front.panel_view(), front.pivots, threshold, row_swaps, column_order);
  const View<T> l = front.panel_view().col_range(0, p);
  const View<T> u = front.upper_view().row_range(0, p);
  swap_rows(front.upper_view(), row_swaps, p);
  solve_triangle(Triangle::lower, l.row_range(0, p), u);
  subtract_product(l.row_range(p, front.pivots), u, front.upper_view().row_range(p, front.pivots));
  subtract_product(l.row_range(front.pivots, l.rows), u, front.contribution_view());
  return p;
}

template <class T>
void solve_front(Triangle triangle, ConstFrontView<T> front, View<T> w) {
  const View<const T> l = front.panel_view().row_range(front.pivots, front.order());
  const View<T> top = w.row_range(0, front.pivots);
  const View<T> bottom = w.row_range(front.pivots, front.order());
  if (triangle == Triangle::upper) subtract_product(front.upper_view(), bottom, top);
  if (triangle == Triangle::lower_transposed) subtract_transposed_product(l, bottom, top);
  solve_triangle(triangle, front.panel_view().row_range(0, front.pivots), top);
  if (triangle == Triangle::lower) subtract_product(l, top, bottom);
  if (triangle == Triangle::upper_transposed) subtract_transposed_product(front.upper_view(), top, bottom);
}

#define INSTANTIATE(T)                                                                       \
  template Index factor_panel(View<T>, Index, Real<T>, Index*, Index*);                      \
  template void swap_rows(View<T>, const Index*, Index);                                     \
  template void solve_triangle(Triangle, ConstView<T>, View<T>);                             \
  template void subtract_product(ConstView<T>, ConstView<T>, View<T>);                       \
  template void negated_product(ConstView<T>, ConstView<T>, View<T>);                        \
  template void subtract_transposed_product(ConstView<T>, ConstView<T>, View<T>);            \
  template void extend_add(ConstView<T>, const Index*, const Index*, Index, View<T>, Index); \
  template void extend_add(ConstView<T>, const Index*, const Index*, FrontView<T>);          \
  template Index factor_front(FrontView<T>, Real<T>, Index*, Index*);                        \
  template void solve_front(Triangle, ConstFrontView<T>, View<T>);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace sluice::kernels::cpu

// LU with threshold pivoting, by halving the columns, so that nearly all the work is in products.
#pragma once

#include "cpu/vector/triangle.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// Applies the exchanges first .. last - 1.
template <class T>
void exchange_rows(View<T> a, const Index* row_swaps, Index first, Index last) {
  constexpr Index columns_together = 8;
  while (first < last && row_swaps[first] == first) ++first;
  for (Index begin = 0; begin < a.cols && first < last; begin += columns_together) {
    const Index end = std::min(begin + columns_together, a.cols);
    for (Index i = first; i < last; ++i) {
      const Index other = row_swaps[i];
      if (other == i) continue;
      for (Index j = begin; j < end; ++j) std::swap(a(i, j), a(other, j));
    }
  }
}

template <class T>
SLUICE_INLINE void divide(T* x, Index count, T pivot) {
  if (is_invertible(magnitude(pivot))) {
    const T inverse = quotient(T{1}, pivot);
    for_each_vector<T>(count,
                       [&](Index i, auto access) { access.put(x + i, times_scalar(access.get(x + i), inverse)); });
  } else {
    for (Index i = 0; i < count; ++i) x[i] = quotient(x[i], pivot);
  }
}

/// The state of one `factor_panel`. Pivot k ends up at (k, k).
template <class T>
class PanelFactorization {
 public:
  PanelFactorization(View<T> panel, Index candidates, Real<T> threshold, Index* row_swaps, Index* column_order)
      : a_(panel), candidates_(candidates), threshold_(threshold), row_swaps_(row_swaps), column_order_(column_order) {}

  Index run() {
    for (Index j = 0; j < a_.cols; ++j) column_order_[j] = j;
    Index done = 0;
    while (done < a_.cols) {  // A rejected column gets another chance once later pivots have changed it.
      const Index next = eliminate(done, a_.cols);
      if (next == done) break;
      exchange_rows(a_.col_range(0, done), row_swaps_, done, next);
      done = next;
    }
    return done;
  }

 private:
  /// Tries each of the columns begin .. end - 1 once, touching no others. Returns where the rejected ones now start.
  Index eliminate(Index begin, Index end) {
    if (end - begin <= sweep_width) return eliminate_few(begin, end);
    const Index middle = begin + split_point(end - begin, sweep_width);
    const Index left = eliminate(begin, middle);
    apply_pivots(begin, left, a_.col_range(middle, end));
    const Index untried = left + (end - middle);
    for (Index j = left, k = end - 1; j < middle && k >= middle; ++j, --k) exchange_columns(j, k);
    const Index right = eliminate(left, untried);
    if (disordered_) exchange_rows(a_.col_range(begin, left), row_swaps_, left, right);
    apply_pivots(left, right, a_.col_range(untried, end));
    return right;
  }

  /// The same, one pivot at a time.
  Index eliminate_few(Index begin, Index end) {
    Index k = begin;
    for (Index untried = end; k < untried;) {
      const Index row = choose_pivot(k);
      if (row < 0) {
        exchange_columns(k, --untried);
        continue;
      }
      row_swaps_[k] = row;
      if (row != k) {
        disordered_ = true;
        for (Index j = begin; j < end; ++j) std::swap(a_(k, j), a_(row, j));
      }
      const View<T> below = a_.block(k + 1, k, a_.rows - k - 1, 1);
      divide(below.data, below.rows, a_(k, k));
      for (Index j = k + 1; j < end; ++j) subtract_columns<1>(below, &a_(k, j), &a_(k, j) + 1);
      ++k;
    }
    return k;
  }

  /// The row of column k's pivot, or -1 if none is acceptable.
  Index choose_pivot(Index k) const {
    if (k >= candidates_) return -1;
    const T* column = a_.column(k);
    const Real<T> least = threshold_ * largest_magnitude(column + k, a_.rows - k);
    const auto acceptable = [&](Index i) { return magnitude(column[i]) >= least && magnitude(column[i]) > 0; };
    const Index diagonal = diagonal_row(k);
    if (diagonal >= k && diagonal < candidates_ && acceptable(diagonal)) return diagonal;
    Index best = k;
    for (Index i = k + 1; i < candidates_; ++i) {
      if (magnitude(column[i]) > magnitude(column[best])) best = i;
    }
    return acceptable(best) ? best : -1;
  }

  /// Where the exchanges so far have taken the row that held column k's diagonal entry.
  Index diagonal_row(Index k) const {
    Index row = column_order_[k];
    for (Index i = 0; i < k && disordered_ && row >= i; ++i) {
      if (row == i || row == row_swaps_[i]) row = i + row_swaps_[i] - row;
    }
    return row;
  }

  void apply_pivots(Index first, Index last, View<T> columns) const {
    if (first == last || columns.cols == 0) return;
    if (disordered_) exchange_rows(columns, row_swaps_, first, last);
    const View<T> l = a_.col_range(first, last);
    solve_square<Triangle::lower, T>(l.row_range(first, last), columns.row_range(first, last));
    subtract_product(l.row_range(last, l.rows), columns.row_range(first, last), columns.row_range(last, l.rows));
  }

  void exchange_columns(Index j, Index k) {
    std::swap(column_order_[j], column_order_[k]);
    for (Index i = 0; i < a_.rows; ++i) std::swap(a_(i, j), a_(i, k));
  }

  View<T> a_;
  Index candidates_;
  Real<T> threshold_;
  Index* row_swaps_;
  Index* column_order_;
  bool disordered_ = false;  ///< Whether any two rows have been exchanged.
};

template <class T>
Index factor_panel(View<T> panel, Index candidates, Real<T> threshold, Index* row_swaps, Index* column_order) {
  return PanelFactorization<T>(panel, candidates, threshold, row_swaps, column_order).run();
}

template <class T>
void swap_rows(View<T> a, const Index* row_swaps, Index count) {
  exchange_rows(a, row_swaps, 0, count);
}

template <class T>
Index factor_front(FrontView<T> front, Real<T> threshold, Index* row_swaps, Index* column_order) {
  const Index p = factor_panel(front.panel_view(), front.pivots, threshold, row_swaps, column_order);
  if (p == 0 || front.border == 0) return p;
  const View<T> l = front.panel_view().col_range(0, p);
  const View<T> u = front.upper_view().row_range(0, p);
  exchange_rows(front.upper_view(), row_swaps, 0, p);
  solve_square<Triangle::lower, T>(l.row_range(0, p), u);
  if (p < front.pivots)
    subtract_product(l.row_range(p, front.pivots), u, front.upper_view().row_range(p, front.pivots));
  if (front.contribution != nullptr) subtract_product(l.row_range(front.pivots, l.rows), u, front.contribution_view());
  return p;
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET

// The dense routines of a front, on the calling thread.
#pragma once

#include "sluice/kernels/view.hpp"

namespace sluice::kernels {

/// One of the four triangular matrices that a solve can apply the inverse of. L has a unit diagonal.
enum class Triangle { lower, upper, lower_transposed, upper_transposed };

namespace cpu {

/// Eliminates as many columns of `panel` as threshold pivoting allows, and returns their number p.
///
/// Only the first `candidates` rows may give pivots. A pivot is acceptable if it is not zero and its magnitude is at
/// least `threshold` times the largest in the rest of its column. The entry that stood on the column's diagonal is
/// taken if it is acceptable, and the largest candidate otherwise. A column that holds a NaN is never eliminated.
///
/// On return the first p columns hold L and U. The rejected columns follow, with U in their first p rows and the Schur
/// complement below. Row i was exchanged with row_swaps[i], for i = 0 .. p - 1 in turn, and column j is the one that
/// came in as column_order[j]. Both arrays have room for `panel.cols` numbers.
template <class T>
Index factor_panel(View<T> panel, Index candidates, Real<T> threshold, Index* row_swaps, Index* column_order);

/// Exchanges row i with row_swaps[i], for i = 0 .. count - 1 in turn.
template <class T>
void swap_rows(View<T> a, const Index* row_swaps, Index count);

/// b = inverse(triangle) * b, where the square `lu` holds both L and U.
template <class T>
void solve_triangle(Triangle triangle, ConstView<T> lu, View<T> b);

/// c -= a * b.
template <class T>
void subtract_product(ConstView<T> a, ConstView<T> b, View<T> c);

/// c = -a * b. What c held is not read.
template <class T>
void negated_product(ConstView<T> a, ConstView<T> b, View<T> c);

/// c -= transpose(a) * b, without conjugation.
template <class T>
void subtract_transposed_product(ConstView<T> a, ConstView<T> b, View<T> c);

}  // namespace cpu
}  // namespace sluice::kernels

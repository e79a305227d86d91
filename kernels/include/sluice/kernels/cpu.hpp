// The dense routines of a front, on the calling thread. They take about 200 KiB of its stack.
#pragma once

#include "sluice/kernels/front.hpp"
#include "sluice/kernels/pivot_record.hpp"
#include "sluice/kernels/symmetric.hpp"

namespace sluice::kernels {

/// One of the four triangular matrices that a solve can apply the inverse of. L has a unit diagonal.
enum class Triangle { lower, upper, lower_transposed, upper_transposed };

SLUICE_ANYWHERE constexpr bool is_lower(Triangle t) { return t == Triangle::lower || t == Triangle::lower_transposed; }
SLUICE_ANYWHERE constexpr bool is_transposed(Triangle t) { return t != Triangle::lower && t != Triangle::upper; }
/// Whether a solve with it goes from the first unknown to the last.
SLUICE_ANYWHERE constexpr bool is_forward(Triangle t) { return is_lower(t) != is_transposed(t); }

namespace cpu {

/// The instructions that these routines use on this CPU: "avx512", "avx2" or "portable".
const char* instruction_set();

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

/// target(row_map[i] - first_row, col_map[j] - first_col) += source(i, j), for those i and j that fall inside `target`.
/// A map has no repeats. It need not ascend, but long runs of consecutive numbers are quickest.
template <class T>
void extend_add(const ConstView<T>& source, const Index* row_map, const Index* col_map, Index first_col,
                const View<T>& target, Index first_row);

/// target(row_map[i], col_map[j]) += source(i, j). A contribution block that is null is left out.
template <class T>
void extend_add(ConstView<T> source, const Index* row_map, const Index* col_map, FrontView<T> target);

/// Does `factor_panel` on the front's panel, with its first `pivots` rows as candidates, and applies the p eliminations
/// to the other two blocks. The rows and columns from p on then hold the Schur complement. Returns p. A contribution
/// block that is null is left out.
template <class T>
Index factor_front(FrontView<T> front, Real<T> threshold, Index* row_swaps, Index* column_order);

/// The length of a column in `factor_on_diagonal`: whole cache lines, and not so many that columns compete for a set.
template <class T>
[[gnu::always_inline]] inline Index padded_order(Index order) {
  constexpr Index line = 64 / sizeof(T);
  const Index lines = (order + line - 1) / line;
  return (lines % 8 == 0 ? lines + 1 : lines) * line;
}

/// What `factor_front` does when every pivot is found on the diagonal, up to several times quicker for a small front.
///
/// `work` holds the assembled front in columns of `padded_order` rows, padded with zeros, and is spoilt. The result
/// goes to `front`. Returns false, and writes nothing there, if a pivot fails the threshold or has no safe inverse.
template <class T>
bool factor_on_diagonal(T* work, Real<T> threshold, const FrontView<T>& front);

/// One front's step of a triangular solve. `w` has a row for each row of the front, whose contribution block is not
/// read.
///
/// Forward (`lower`, `upper_transposed`): solves for the first `pivots` rows, and subtracts their part from the others.
/// Backward (`upper`, `lower_transposed`): subtracts the others' part from the first `pivots` rows, and solves for
/// them.
template <class T>
void solve_front(Triangle triangle, ConstFrontView<T> front, View<T> w);

// The rest is for symmetric fronts; see symmetric.hpp. Their blocks start on the diagonal. What lies above the diagonal
// may be overwritten, and has no effect on the result.

/// The columns that `factor_symmetric_panel` needs as scratch, each as long as the panel's.
inline constexpr Index symmetric_scratch_columns = 8;

/// Eliminates as many columns of `panel` as the rule allows, one at a time or in pairs. It tries the planned pivots
/// first, in their order, and then any single column or pair of them.
///
/// On return the first `record.eliminated()` columns hold L and D, and the rejected ones follow with their Schur
/// complement. Row and column j are those that came in as `record.column_order()[j]`, and `record.pairs()[j]` is 1 for
/// the first pivot of each pair and 0 for all others.
template <class T>
void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule, PivotRecord<Index> record,
                            T* scratch);

/// u = D l', where l is some rows of the L below that D.
template <class T>
void make_upper(const BlockDiagonal<T>& d, ConstView<T> l, View<T> u);

/// c = minuend - a * b, on and below the diagonal. The minuend may be c itself, and counts as zero if it is null.
template <class T>
void lower_product(ConstView<T> minuend, ConstView<T> a, ConstView<T> b, View<T> c);

/// Adds the lower triangle of `source` to that of a front, whose row and column for each of the source's are in `map`.
/// `target` is the front's columns from `first` on, and what falls into others is left out.
template <class T>
void extend_add_lower(const ConstView<T>& source, const Index* map, Symmetry symmetry, Index first,
                      const View<T>& target);

/// Fills `to` with the first rows of the symmetric matrix whose first columns are `from`.
template <class T>
void mirror(ConstView<T> from, Symmetry symmetry, View<T> to);

}  // namespace cpu
}  // namespace sluice::kernels

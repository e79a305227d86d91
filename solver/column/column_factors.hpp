#pragma once

#include "column/column_matrix.hpp"
#include "factor/factorization.hpp"
#include "factor/underflow.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/arithmetic.hpp"

namespace sluice {

using kernels::is_invertible;

/// An entry of L or U, as the step of a solve that it stands for: w[row] -= value * w[pivot_row].
template <class T>
struct FactorEntry {
  Index row;
  Index pivot_row;  ///< Of the entry's column.
  T value;
};

/// Where a column of L lies.
struct LowerColumn {
  Offset start;
  Index length;
  Index searched;  ///< While pivoting: how many of its first entries a search must follow, or `none` for all.
};

/// The factors L U D of each diagonal block, where D holds the pivots, and L and U have unit diagonals. Rows keep the
/// numbers that they have in the `ColumnMatrix`, whichever column they become the pivot of.
template <class T>
struct ColumnFactors {
  Array<FactorEntry<T>> lower;
  /// With the entries above the blocks. Within a column, each row comes after those whose columns of L reach it.
  Array<FactorEntry<T>> upper;
  Array<LowerColumn> lower_columns;  ///< By the pivot's row.
  Array<Offset> upper_starts;
  Array<Index> pivot_rows;
  Array<T> inverse_pivots;
  double flops = 0;

  std::span<FactorEntry<T>> lower_column(Index pivot_row) {
    return {lower.data() + lower_columns[pivot_row].start, static_cast<std::size_t>(lower_columns[pivot_row].length)};
  }
  std::span<FactorEntry<T>> upper_column(Index j) {
    return {upper.data() + upper_starts[j], upper.data() + upper_starts[j + 1]};
  }
};

/// Tells the request's callback every so many columns how far the factorization is, and throws if that cancels it.
inline void report_progress(const FactorRequest& request, Index column, Index order, double flops) {
  if (column % 256 != 0) return;
  runtime::checkpoint();
  if (column % (1 << 16) != 0 || !request.progress) return;
  const UnderflowScope for_the_caller(Underflow::gradual);
  if (!request.progress({flops * column / order, flops}))
    throw Error(Failure::cancelled, "the factorization was cancelled");
}

/// Factors from nothing, finding each column's pattern and pivot. `forecast` holds for pivots on the diagonal.
template <class T>
ColumnFactors<T> factor_with_pivoting(const ColumnMatrix& matrix, const T* values, const Workload& forecast,
                                      const FactorRequest& request);

}  // namespace sluice

#pragma once

#include "symbolic/analysis.hpp"

namespace sluice {

/// The matrix as the column LU reads it: by columns, in the order of elimination and in upper block triangular form.
struct ColumnMatrix {
  Array<Index> row_order;  ///< The original number of each row.
  Array<Index> col_order;
  Array<Index> block_starts;  ///< One more than there are blocks.
  Array<Offset> starts;
  Array<Entry> entries;

  Index order() const { return count(col_order); }
  Index blocks() const { return count(block_starts) - 1; }
  std::span<const Entry> column(Index j) const { return {entries.data() + starts[j], entries.data() + starts[j + 1]}; }
};

/// Keeps the order of `elimination` within each block.
ColumnMatrix arrange_columns(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling,
                             Elimination elimination, bool may_be_reducible);

}  // namespace sluice

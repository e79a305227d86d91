#include "column/column_matrix.hpp"

#include "column/blocks.hpp"
#include "core/loops.hpp"

namespace sluice {
namespace {

/// Sorts the pivots of `matrix` by block, and sets the blocks' starts.
void sort_into_blocks(const Blocks& blocks, ColumnMatrix& matrix) {
  matrix.block_starts = {0};
  append(matrix.block_starts, block_sizes(blocks));
  lengths_to_starts(matrix.block_starts);
  Array<Index> next = matrix.block_starts;
  const Array<Index> rows = matrix.row_order;
  const Array<Index> cols = matrix.col_order;
  for (Index k = 0; k < matrix.order(); ++k) {
    const Index place = next[blocks.of_col[cols[k]]]++;
    matrix.row_order[place] = rows[k];
    matrix.col_order[place] = cols[k];
  }
}

}  // namespace

ColumnMatrix arrange_columns(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling,
                             Elimination elimination, bool may_be_reducible) {
  const Index order = pattern.order();
  if (elimination.columns.sources.empty()) elimination.columns = transpose(rt, pattern);
  const Transposed& columns = elimination.columns;
  ColumnMatrix matrix{std::move(elimination.row_order), std::move(elimination.col_order), {0, order}, {}, {}};

  if (may_be_reducible) {
    Array<Index> row_of_col(order);
    for (Index k = 0; k < order; ++k) row_of_col[matrix.col_order[k]] = matrix.row_order[k];
    const Blocks blocks = triangular_blocks(pattern, row_of_col);
    if (blocks.total > 1) sort_into_blocks(blocks, matrix);
  }

  matrix.starts.resize(order + std::size_t{1});
  for_each_index(rt, order, [&](Index j) { matrix.starts[j + 1] = count(columns.pattern.row(matrix.col_order[j])); });
  lengths_to_starts(matrix.starts);
  matrix.entries.resize(pattern.entries());
  const Array<Index> place_of_row = inverse_permutation(rt, matrix.row_order);
  for_each_row(rt, matrix.starts, [&](Index j) {
    const Index col = matrix.col_order[j];
    Entry* entry = matrix.entries.data() + matrix.starts[j];
    for (Offset k = columns.pattern.starts[col]; k < columns.pattern.starts[col + 1]; ++k) {
      const Index row = columns.pattern.cols[k];
      *entry++ = {columns.sources[k], false, scaling.rows[row] + scaling.cols[col], place_of_row[row], j};
    }
  });
  return matrix;
}

}  // namespace sluice

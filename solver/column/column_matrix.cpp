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

/// Takes the rows in their new order, in which the columns that they write to lie close together.
void list_entries(runtime::Runtime& rt, const SparseRows& pattern, ColumnMatrix& matrix) {
  const Index order = matrix.order();
  const Array<Index> places = inverse_permutation(rt, matrix.col_order);
  matrix.starts.assign(order + std::size_t{1}, 0);
  Index* const ends = matrix.starts.data() + 1;  // first the columns' lengths, then how far they are filled
  for (Offset k = 0; k < pattern.entries(); ++k) ++ends[places[pattern.cols[k]]];
  std::exclusive_scan(ends, ends + order, ends, 0);
  matrix.entries.resize(pattern.entries() + ColumnMatrix::look_ahead);
  std::fill_n(matrix.entries.rbegin(), ColumnMatrix::look_ahead, ColumnMatrix::Entry{0, 0});
  for (Index i = 0; i < order; ++i) {
    if (i < order - 16) {
      __builtin_prefetch(pattern.starts.data() + matrix.row_order[i + 16]);
      __builtin_prefetch(pattern.cols.data() + pattern.starts[matrix.row_order[i + 8]]);
    }
    const Index row = matrix.row_order[i];
    for (Offset k = pattern.starts[row], end = pattern.starts[row + 1]; k < end; ++k)
      matrix.entries[ends[places[pattern.cols[k]]]++] = {i, static_cast<Index>(k)};
  }
}

}  // namespace

ColumnMatrix arrange_columns(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling,
                             Elimination elimination, bool may_be_reducible) {
  const Index order = pattern.order();
  ColumnMatrix matrix{std::move(elimination.row_order), std::move(elimination.col_order), {}, {0, order}};
  elimination = {};
  if (may_be_reducible) {
    Array<Index> row_of_col(order);
    for (Index k = 0; k < order; ++k) row_of_col[matrix.col_order[k]] = matrix.row_order[k];
    const Blocks blocks = triangular_blocks(pattern, row_of_col);
    if (blocks.total > 1) sort_into_blocks(blocks, matrix);
  }
  matrix.scaling = {tabulate<std::int16_t>(rt, order, [&](Index i) { return scaling.rows[matrix.row_order[i]]; }),
                    tabulate<std::int16_t>(rt, order, [&](Index j) { return scaling.cols[matrix.col_order[j]]; })};
  list_entries(rt, pattern, matrix);
  return matrix;
}

}  // namespace sluice

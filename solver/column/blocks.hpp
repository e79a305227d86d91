// The block triangular form. Only the blocks on its diagonal have to be factored.
#pragma once

#include "core/sparse.hpp"

namespace sluice {

struct Blocks {
  Array<Index> of_col;  ///< No row has an entry in a column of an earlier block than its own.
  Index total = 0;
};

/// The finest form that keeps each column in a block with its pivot's row. An empty `row_of_col` means the diagonal.
Blocks triangular_blocks(const SparseRows& pattern, const Array<Index>& row_of_col);

/// The same, but one block with an empty `of_col` where a sample of the pattern is so symmetric that few entries can
/// lie outside the blocks.
Blocks blocks_worth_finding(const SparseRows& pattern, const Array<Index>& row_of_col);

/// The block of each row.
Array<Index> blocks_of_rows(const Blocks& blocks, const Array<Index>& row_of_col);

}  // namespace sluice

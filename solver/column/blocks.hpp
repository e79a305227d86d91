// The block triangular form. Only the blocks on its diagonal have to be factored.
#pragma once

#include "core/sparse.hpp"

namespace sluice {

/// A smaller block gains too little from fronts to pay for a factorization of its own.
inline constexpr Index large_block = 300;
/// The share of the entries off the diagonal that must lie between blocks, for their fill to be worth avoiding.
inline constexpr double least_coupling = 0.03;

struct Blocks {
  Array<Index> of_col;  ///< No row has an entry in a column of an earlier block than its own.
  Index total = 0;
};

/// The finest form that keeps each column in a block with its pivot's row. An empty `row_of_col` means the diagonal.
Blocks triangular_blocks(const SparseRows& pattern, const Array<Index>& row_of_col);

/// The same, but one block with an empty `of_col` where a sample shows that few entries can lie between blocks. That
/// spares most matrices the search, which is serial.
Blocks blocks_worth_finding(const SparseRows& pattern, const Array<Index>& row_of_col);

/// Whether a symmetric pattern is [0 C; C' 0] in some order.
bool is_bipartite(const SparseRows& pattern);

Array<Index> block_sizes(const Blocks& blocks);

/// The block of each row.
Array<Index> blocks_of_rows(const Blocks& blocks, const Array<Index>& row_of_col);

}  // namespace sluice

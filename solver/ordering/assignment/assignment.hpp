#pragma once

#include "core/sparse.hpp"
#include "ordering/level.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// A level for each row and column, such that no entry's level is above the sum of its row's and its column's.
struct Bounds {
  Array<Offset> rows;
  Array<Offset> cols;
};

/// The largest level in each column, and then the least bounds that the rows can have.
Bounds greedy_bounds(runtime::Runtime& rt, SparseView<Level> matrix);

/// A matching of rows and columns whose entries meet their bounds, which proves that no other has a larger sum.
struct Assignment {
  Array<Index> row_of_col;  ///< `none` where there is no match.
  Array<Index> free_rows;   ///< Those without a match, ascending. There are as few as the pattern allows.
  Bounds bounds;
};

/// Solves the assignment problem by shortest augmenting paths. It starts from the diagonal where it can. The number of
/// threads does not change the result.
///
/// With `prefer_pairs`, a saddle point may start from pairs of mirror images that lie somewhat below their
/// bounds. The sum is then only nearly the largest, but takes hardly any search.
Assignment best_assignment(runtime::Runtime& rt, SparseView<Level> matrix, bool prefer_pairs = false);

}  // namespace sluice

#pragma once

#include "factor/pivot_log.hpp"
#include "sluice/error.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The tree that would have needed no pivoting: the same fronts, with the pivots that they really eliminated, on their
/// diagonals. It describes the factors as they are stored, so the solves need not know of swaps or delays, and a
/// refactorization that starts from it only has to check them.
///
/// The rows and columns that the roots delayed come last in its orders, root after root.
AssemblyTree settle(runtime::Runtime& rt, const AssemblyTree& tree, const PivotLog& log);

inline Index eliminated_pivots(const AssemblyTree& tree) {
  return tree.fronts.back().first_pivot + tree.fronts.back().pivots;
}

/// The error for a column that even a root could not eliminate.
Error no_pivot_in(Index column, int index_base);

}  // namespace sluice

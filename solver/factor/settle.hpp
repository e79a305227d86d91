#pragma once

#include "factor/pivot_log.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The tree that would have needed no pivoting: the same fronts, with the pivots that they really eliminated, on their
/// diagonals. It describes the factors as they are stored, so the solves need not know of swaps or delays, and a
/// refactorization that starts from it only has to check them.
///
/// Rows and columns that even a root could not eliminate come last in its orders.
AssemblyTree settle(runtime::Runtime& rt, const AssemblyTree& tree, const PivotLog& log);

/// Whether the tree keeps the rules that factoring relies on: parents follow their children, pivots and maps follow
/// each other without gaps, and every entry, map and pair lands inside its front, without repeats in a map.
bool is_consistent(const AssemblyTree& tree);

}  // namespace sluice

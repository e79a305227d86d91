#pragma once

#include "factor/pivot_log.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The tree that would have needed no pivoting: the same fronts, with the pivots that they really eliminated, on their
/// diagonals. It describes the factors as they are stored, so the solves need not know of swaps or delays, and a
/// refactorization that starts from it only has to check them.
///
/// Throws `Failure::singular`, naming the column, if a root was left with one.
AssemblyTree settle(runtime::Runtime& rt, const AssemblyTree& tree, const PivotLog& log, int index_base);

}  // namespace sluice

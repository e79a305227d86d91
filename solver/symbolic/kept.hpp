// The analysis for a Schur complement: the kept unknowns come last, in a front that is assembled but not factored.
#pragma once

#include "symbolic/analysis.hpp"

namespace sluice {

/// Turns an elimination of the interior into one for the matrix with this pattern. In the given one, each kept unknown
/// is a pivot that is coupled to no other. There must be both kinds of unknown.
void keep_last(runtime::Runtime& rt, const SparseRows& pattern, std::span<const Index> kept, Elimination& elimination);

/// Appends the open front to the fronts of the interior, as the parent of all their roots.
void add_open_front(AssemblyTree& tree, const Array<Index>& kept);

}  // namespace sluice

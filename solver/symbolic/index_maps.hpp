#pragma once

#include "core/scaling.hpp"
#include "core/transpose.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// Fills in the tree's row maps and entries, given its fronts and its order of pivots. A symmetric tree of a
/// symmetric pattern needs no `columns`, and is quicker with empty ones.
void make_index_maps(runtime::Runtime& rt, const SparseRows& rows, const Transposed& columns, const Scaling& scaling,
                     AssemblyTree& tree);

}  // namespace sluice

#pragma once

#include "symbolic/assembly_tree.hpp"
#include "symbolic/cost_model.hpp"
#include "symbolic/elimination_tree.hpp"

namespace sluice {

/// Merges nodes into fronts where that saves more than its explicit zeros cost, and orders each front's children to
/// keep few contribution blocks waiting. `row_order` and `col_order` list the pivots node by node. Leaves the maps and
/// the entries empty.
AssemblyTree amalgamate(runtime::Runtime& rt, const EliminationTree& nodes, const Array<Index>& row_order,
                        const Array<Index>& col_order, const FrontCosts& costs);

}  // namespace sluice

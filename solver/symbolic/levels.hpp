// On a GPU a front waits for its children, so each level of the tree takes its time however little it holds.
#pragma once

#include "symbolic/assembly_tree.hpp"
#include "symbolic/cost_model.hpp"

namespace sluice {

/// The fronts on the longest path from a leaf to a root.
Index count_levels(std::span<const Front> fronts);

/// Merges fronts into their parents for as long as a level costs more than the merges that remove it. Reads and sets
/// only their sizes and parents, and keeps their postorder. Returns the new number of each front, or nothing if all
/// stay.
Array<Index> remove_levels(Array<Front>& fronts, const FrontCosts& costs);

}  // namespace sluice

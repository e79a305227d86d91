#pragma once

#include <vector>

#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// For each of cells x cells squares of the reordered matrix, row after row, the share of its entries that are in
/// the factors. Row i lies in cell i * cells / order; a cell without rows shows its nearest one.
std::vector<float> factor_density(const AssemblyTree& tree, int cells);

}  // namespace sluice

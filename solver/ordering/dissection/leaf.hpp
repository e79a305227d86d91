#pragma once

#include <span>

#include "ordering/graph.hpp"

namespace sluice::dissection {

/// The leaf, followed by its halo. Edges within the halo are left out. `numbers` is as below.
Graph graph_with_halo(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers);

/// Orders a leaf by minimum degree, with the separator vertices around it as its halo. `numbers` has an entry for each
/// vertex of the whole graph, which must be `none` in those separators. The leaf uses the entries of its own vertices.
void order_leaf(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers, std::span<Index> order,
                bool shallow = false);

}  // namespace sluice::dissection

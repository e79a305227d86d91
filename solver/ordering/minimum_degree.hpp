#pragma once

#include <span>

#include "ordering/graph.hpp"

namespace sluice {

/// The vertices in order of elimination: each is the one with the least approximate fill for each of its unknowns.
Array<Index> minimum_degree(const Graph& graph);

/// Orders the first `order.size()` vertices of a graph. The others are their halo: they count in every degree, but are
/// eliminated later by someone else.
void order_with_halo(Graph graph, std::span<Index> order);

}  // namespace sluice

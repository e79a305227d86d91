#pragma once

#include <span>

#include "ordering/graph.hpp"

namespace sluice {

/// The vertices in order of elimination: each is the one with the least approximate fill for each of its unknowns.
/// For a `shallow` tree, a vertex also waits while the eliminations that it depends on form a long path.
Array<Index> minimum_degree(const Graph& graph, bool shallow = false);

/// Orders the first `order.size()` vertices of a graph. The others are their halo: they count in every degree, but are
/// eliminated later by someone else.
void order_with_halo(Graph graph, std::span<Index> order, bool shallow = false);

}  // namespace sluice

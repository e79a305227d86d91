#pragma once

#include <span>

#include "ordering/graph.hpp"

namespace sluice::dissection {

/// Orders the first `order.size()` vertices of a graph. The others are their halo: they count in every degree, but are
/// eliminated later by someone else.
void order_with_halo(Graph graph, std::span<Index> order);

}  // namespace sluice::dissection

#pragma once

#include "ordering/graph.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The parents in an elimination tree, with the nodes laid out in runs that threads can walk apart. Within a run they
/// stand in the order of elimination. A node that is not in `top` has its parent and its whole subtree in its own run.
struct LinkedNodes {
  Array<Index> vertices;
  Array<Index> parents;
  std::vector<Index> run_starts;
  Array<Index> top;  ///< In the order of elimination. The parent and the siblings of each are among them.
  Array<char> in_top;
};

/// Finds the elimination tree of this order.
LinkedNodes link_nodes(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order);

}  // namespace sluice

#pragma once

#include "ordering/graph.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The elimination tree, in postorder. A node is a vertex of the graph: one pivot, or several that are twins.
struct EliminationTree {
  Array<Index> vertices;
  Array<Index> parents;
  Array<Index> firsts;  ///< The subtree of node k holds the nodes from firsts[k] to k.
  Array<Index> pivots;
  Array<Index> borders;  ///< How many later rows each node's columns of L reach.

  Index nodes() const { return count(parents); }
};

/// The tree that eliminating the vertices in this order gives. Its postorder makes the same fill as `order`.
EliminationTree elimination_tree(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order);

/// The same from what is known already, for single pivots. `vertices` and `parents` are in the order of elimination,
/// and `borders` goes by vertex.
EliminationTree tree_from_parents(runtime::Runtime& rt, Array<Index> vertices, Array<Index> parents,
                                  const Array<Index>& borders);

}  // namespace sluice

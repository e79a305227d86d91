// The graphs that the analysis makes. In all of them each vertex's neighbours ascend.
#pragma once

#include "core/sparse.hpp"
#include "ordering/graph.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// The graph of B + B', where row j of B is row `row_of_col[j]` of the matrix, or its row j if that array is empty.
Graph symmetric_graph(runtime::Runtime& rt, const SparseRows& rows, const SparseRows& columns,
                      const Array<Index>& row_of_col);

/// Disjoint sets of vertices.
struct Groups {
  Array<Index> group_of;  ///< `none` for a vertex that is left out.
  Array<Index> starts;
  Array<Index> members;  ///< Each group's leader, then its other vertices in ascending order.

  /// A vertex's leader leads itself, or is `none`. The groups are numbered in the order of their leaders.
  Groups(runtime::Runtime& rt, const Array<Index>& leaders);

  Index size() const { return count(starts) - 1; }
  std::span<const Index> members_of(Index g) const { return {&members[starts[g]], members.data() + starts[g + 1]}; }

  /// The members of these groups, one group after another.
  Array<Index> expand(runtime::Runtime& rt, const Array<Index>& groups) const;
};

/// The graph with one vertex for each group.
Graph contract(runtime::Runtime& rt, const Graph& graph, const Groups& groups);

/// Twins are neighbours that have the same other neighbours, as the unknowns of one node of a mesh do. Returns the
/// first twin of each vertex, or nothing if merging them would shrink the graph too little. A vertex that
/// differs from its entry in `followed`, if that is given, has no twin.
Array<Index> first_twins(runtime::Runtime& rt, const Graph& graph, const Array<Index>& followed = {});

/// Does for groups of twins what `contract` does, but reads only their leaders.
Graph contract_twins(runtime::Runtime& rt, const Graph& graph, const Groups& twins);

}  // namespace sluice

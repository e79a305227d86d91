// Quick tests of what kind of graph a pattern has.
#pragma once

#include "core/sparse.hpp"
#include "ordering/graph.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// In a mesh the degrees are much alike, and few vertices lie on chains or trees. Elements of higher order make a
/// denser graph, in which the corners have several times the mean.
bool has_even_degrees(runtime::Runtime& rt, const Graph& graph);
/// The same for the rows of a pattern with a diagonal.
bool has_even_rows(runtime::Runtime& rt, const SparseRows& pattern);

/// Whether a breadth-first search of this pattern never has more than a few vertices waiting. In a symmetric pattern
/// these separate the graph, so all its fronts can be as small. On a mesh the search gives up after a few steps.
/// It judges by the first so many `rows` that it comes to.
bool is_chain(const SparseRows& pattern, Index rows);

}  // namespace sluice

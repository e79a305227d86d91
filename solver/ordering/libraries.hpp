// The orderings that other libraries compute. Each gives the vertices in order of elimination.
#pragma once

#include "ordering/graph.hpp"

namespace sluice {

/// Whether the libraries' 32-bit offsets can hold the graph. If not, they throw `Failure::bad_input`.
bool fits_libraries(const Graph& graph);

/// SuiteSparse's approximate minimum degree, which ignores the weights.
Array<Index> amd_ordering(const Graph& graph);

Array<Index> metis_ordering(const Graph& graph);

}  // namespace sluice

// Meshes of higher order. A vertex *covers* a neighbour of lower degree if it is next to all of that one's other
// neighbours, as the ends of an element's edge cover the unknown on it. The vertices that none covers are the
// *skeleton*: a much smaller graph of the same shape, which takes the place of the finest levels of coarsening.
#pragma once

#include "ordering/dissection/multilevel.hpp"

namespace sluice::dissection {

/// For each vertex, up to two that cover it. Missing ones are `none`, and come last.
using Covers = Array<std::array<Index, 2>>;

/// Judged by a sample.
bool most_are_covered(const Graph& graph);

/// Nothing unless most are covered.
Covers find_covers(Runtime& runtime, const Graph& graph);

/// Separates the skeleton by the multilevel method, and refines that separator on the whole graph.
Separator skeleton_separator(Runtime& runtime, const Graph& graph, const Covers& covers, const MultilevelPlan& plan);

}  // namespace sluice::dissection

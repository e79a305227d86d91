#pragma once

#include "ordering/dissection/landmarks.hpp"
#include "ordering/dissection/skeleton.hpp"

namespace sluice::dissection {

/// Some vertices of the whole graph, numbered from 0 in their old order.
struct Part {
  Array<Index> originals;  ///< Their numbers in the whole graph.
  Graph graph;             ///< Left empty in a leaf, which is not cut again.
  Landmarks landmarks;
  Covers covers;
};

/// The left and right halves of a part that has this graph. A half with at most `leaf_size` vertices is a leaf.
std::array<Part, 2> split(Runtime& runtime, const Graph& graph, const Part& part, const Separator& separator,
                          Index leaf_size);

}  // namespace sluice::dissection

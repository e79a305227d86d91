#pragma once

#include <optional>

#include "ordering/dissection/chunks.hpp"
#include "ordering/graph.hpp"

namespace sluice::dissection {

/// A graph after some of its vertices were eliminated.
struct Peeled {
  Graph graph;
  Array<Index> originals;  ///< For each of its vertices.
};

/// Eliminates vertices with only a few neighbours, as minimum degree would, for as long as there are many. Writes
/// them to the start of `order`. Returns nothing if there were few from the start.
std::optional<Peeled> peel(Runtime& runtime, const Graph& graph, std::span<Index> order);

}  // namespace sluice::dissection

#pragma once

#include "ordering/graph.hpp"

namespace sluice {

namespace runtime {
class Runtime;
}

/// How hard to look for small separators.
enum class Effort { low, medium, high };

struct DissectionOptions {
  /// A part with at most this many vertices is not cut again, but ordered by minimum degree.
  Index leaf_size = 200;
  Effort effort = Effort::medium;
};

/// The vertices in order of elimination, by multilevel nested dissection. The number of threads does not change it.
Array<Index> nested_dissection(runtime::Runtime& runtime, const Graph& graph, const DissectionOptions& options = {});

/// The vertices in order of elimination, by approximate minimum degree, on the calling thread.
Array<Index> minimum_degree(const Graph& graph);

}  // namespace sluice

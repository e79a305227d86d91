#pragma once

#include <cstdint>

#include "ordering/graph.hpp"

namespace sluice {

namespace runtime {
class Runtime;
}

struct DissectionOptions {
  /// A part with at most this many vertices, or fewer in a dense graph, is ordered by minimum degree and not cut.
  Index leaf_size = 500;
  /// How many flops of the factorization a second spent on a better separator must save. 0 asks for the best.
  double flops_a_second = 0;
  std::uint32_t seed = 0;
  bool shallow = false;  ///< For the leaves; see `minimum_degree`.
};

/// The vertices in order of elimination, by multilevel nested dissection. The number of threads does not change it.
Array<Index> nested_dissection(runtime::Runtime& runtime, const Graph& graph, const DissectionOptions& options = {});

/// Finds the same order in a way of its own.
class Dissector {
 public:
  virtual Array<Index> dissect(runtime::Runtime& runtime, const Graph& graph,
                               const DissectionOptions& options) const = 0;

 protected:
  ~Dissector() = default;
};

}  // namespace sluice

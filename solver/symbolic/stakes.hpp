#pragma once

#include "ordering/graph.hpp"
#include "sluice/runtime/runtime.hpp"
#include "symbolic/cost_model.hpp"

namespace sluice {

/// Weighs the time that ordering a graph takes against the time that a better order saves. All times are predicted
/// from counts, so that the same input always gets the same order.
class Stakes {
 public:
  /// For a graph of this size. Keeps a reference to `options`.
  Stakes(Index vertices, Offset edge_ends, bool complex, const Options& options, Machine machine);

  bool gpu_may_factor() const { return machine_.gpu && options_.placement != Placement::cpu; }
  /// Of all the factorizations that are expected, on the device that suits them.
  double seconds(const Workload& work) const;
  /// How many flops are worth a second of waiting for one thread of the ordering.
  double flops_a_second() const;

  /// Whether there are threads enough for dissection to finish before minimum degree would.
  bool dissection_is_quicker() const;
  /// Whether the graph looks like a mesh, with separators so large that minimum degree need not be tried.
  bool dissection_pays_on_mesh(runtime::Runtime& rt, const Graph& graph) const;
  /// Whether dissection is likely to save more than its own time, now that minimum degree has left this work.
  bool dissection_pays_after(const Workload& work) const;
  /// Whether a dissection with other random choices is likely to, now that one has left this work.
  bool another_dissection_pays(runtime::Runtime& rt, const Graph& graph, const Workload& work) const;

 private:
  double steps() const { return static_cast<double>(vertices_ + edge_ends_); }
  /// `seconds`, and what the memory of the factors is worth.
  double seconds_with_memory(const Workload& work) const;
  double minimum_degree_seconds() const;
  double dissection_seconds() const;

  Index vertices_;
  Offset edge_ends_;
  bool complex_;
  const Options& options_;
  Machine machine_;
};

}  // namespace sluice

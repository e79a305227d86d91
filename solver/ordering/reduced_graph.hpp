#pragma once

#include "ordering/graph_building.hpp"

namespace sluice {

/// What is left for an ordering to decide, once pairs of pivots are merged and dense vertices are set aside.
class ReducedGraph {
 public:
  /// `leaders` is empty, or gives for each vertex the one that it must directly follow. Keeps a reference to `whole`.
  ReducedGraph(runtime::Runtime& rt, const Graph& whole, const Array<Index>& leaders);

  const Graph& graph() const { return reductions_.empty() ? whole_ : reduced_; }

  /// Turns an order of `graph()` into one of the whole graph, with the dense vertices last.
  Array<Index> expand(Array<Index> order) const;

 private:
  void reduce(runtime::Runtime& rt, const Array<Index>& leaders);
  void set_dense_aside(runtime::Runtime& rt);

  const Graph& whole_;
  Graph reduced_;
  std::vector<Groups> reductions_;
  Array<Index> dense_;  ///< Those that the last reduction left out, by ascending degree.
};

}  // namespace sluice

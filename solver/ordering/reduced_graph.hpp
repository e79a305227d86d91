#pragma once

#include <optional>

#include "ordering/graph_building.hpp"

namespace sluice {

/// What is left for an ordering to decide, once pairs of pivots are merged and dense vertices are set aside.
class ReducedGraph {
 public:
  /// `leaders` is empty, or gives for each vertex the one that it must directly follow. Keeps a reference to `whole`.
  ReducedGraph(runtime::Runtime& rt, const Graph& whole, const Array<Index>& leaders);

  const Graph& graph() const { return groups_ ? reduced_ : whole_; }

  /// Turns an order of `graph()` into one of the whole graph, with the dense vertices last.
  Array<Index> expand(runtime::Runtime& rt, Array<Index> order) const;

 private:
  const Graph& whole_;
  Graph reduced_;
  std::optional<Groups> groups_;
  Array<Index> dense_;  ///< The dense vertices with their partners, by ascending degree.
};

}  // namespace sluice

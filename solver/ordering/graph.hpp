#pragma once

#include <span>

#include "core/array.hpp"
#include "core/types.hpp"

namespace sluice {

/// An undirected graph without loops. Each edge is listed at both of its ends, once, in any order.
struct Graph {
  Array<Offset> starts = {0};
  Array<Index> neighbours;
  Array<Index> weights;  ///< How many unknowns each vertex stands for.

  Index vertices() const { return count(starts) - 1; }
  Index degree(Index v) const { return static_cast<Index>(starts[v + 1] - starts[v]); }
  std::span<const Index> around(Index v) const {
    return {neighbours.data() + starts[v], neighbours.data() + starts[v + 1]};
  }

  /// For a loop that is at `order[k]`, and will ask for the neighbours of the vertices after it.
  void prefetch_after(std::span<const Index> order, Index k) const {
    if (k >= count(order) - 16) return;
    __builtin_prefetch(starts.data() + order[k + 16]);
    __builtin_prefetch(neighbours.data() + starts[order[k + 8]]);
  }
};

}  // namespace sluice

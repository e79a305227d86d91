#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "ordering/dissection/chunks.hpp"
#include "ordering/graph.hpp"

namespace sluice::dissection {

/// Where a vertex lies. No edge joins the left to the right.
enum Side : std::uint8_t { left, right, middle };

inline Side opposite(Side side) { return side == left ? right : left; }

/// The total weight of the vertices on each side.
using SideWeights = std::array<Offset, 3>;

/// What dissection minimizes: the weight of the middle, raised as the halves grow uneven. Infinite if one is empty.
double cost(const SideWeights& weights);

struct Separator {
  Array<Side> sides;
  std::vector<Index> vertices;  ///< Those in the middle.
  SideWeights weights = {};

  double cost() const { return dissection::cost(weights); }
  double total() const { return static_cast<double>(weights[left] + weights[right] + weights[middle]); }

  /// Changes the side of a vertex, and the weights with it, but not `vertices`. Returns the side that it had.
  Side put(const Graph& graph, Index v, Side side) {
    weights[sides[v]] -= graph.weights[v];
    weights[side] += graph.weights[v];
    return std::exchange(sides[v], side);
  }
};

/// The cost of one pass over a graph.
inline Offset work(const Graph& graph) { return graph.vertices() + graph.starts.back(); }

/// The separator that puts each vertex v on `side_of(v)`.
template <class SideOf>
Separator make_separator(Runtime& runtime, const Graph& graph, const SideOf& side_of) {
  Separator separator;
  separator.sides.resize(graph.vertices());
  const Chunks chunks(graph.vertices(), graph.vertices());
  std::vector<Separator> shares(chunks.size());
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    Side* const sides = separator.sides.data();
    const Index* const weights = graph.weights.data();
    Offset total = 0, on_right = 0, in_middle = 0;
    for (Index v = begin; v < end; ++v) {
      const Side side = side_of(v);
      sides[v] = side;
      total += weights[v];
      on_right += side == right ? weights[v] : 0;
      if (side != middle) continue;
      in_middle += weights[v];
      shares[chunk].vertices.push_back(v);
    }
    shares[chunk].weights = {total - on_right - in_middle, on_right, in_middle};
  });
  for (const Separator& share : shares) {
    append(separator.vertices, share.vertices);
    for (const Side side : {left, right, middle}) separator.weights[side] += share.weights[side];
  }
  return separator;
}

/// The first of the separators with the least cost.
Separator cheapest(std::vector<Separator> candidates);

}  // namespace sluice::dissection

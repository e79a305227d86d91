#pragma once

#include <cstdint>
#include <span>

#include "ordering/dissection/chunks.hpp"
#include "ordering/graph.hpp"

namespace sluice::dissection {

/// A graph in which each vertex stands for a cluster of the vertices of a finer one.
struct CoarseGraph {
  Graph graph;
  Array<float> strengths;      ///< Beside `graph.neighbours`: how many edges of the finest graph each edge stands for.
  Array<Index> coarse_vertex;  ///< For each vertex of the finer graph.
};

struct ClusterRules {
  Index size = 2;          ///< A vertex gathers free neighbours into a cluster of this many, at most 8.
  Index max_weight = 0;    ///< No cluster grows heavier.
  std::uint32_t seed = 0;  ///< Picks the vertex that gathers first.
};

/// Contracts clusters of strongly joined vertices. Without `strengths`, every edge has strength 1.
CoarseGraph coarsen(Runtime& runtime, const Graph& fine, std::span<const float> strengths, const ClusterRules& rules);

}  // namespace sluice::dissection

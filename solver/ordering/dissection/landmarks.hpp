#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

inline constexpr Index max_landmarks = 8;

/// How many edges lie between a vertex and each landmark. The ends of an edge differ by at most 1, so the vertices at
/// one distance from a landmark separate the graph, and also every part of it.
using Distances = std::array<std::int16_t, max_landmarks>;

struct Landmarks {
  Index size = 0;
  Array<Distances> distances;  ///< For each vertex.
};

/// Picks landmarks at the extremities of a graph, and measures the distances from them.
Landmarks find_landmarks(Runtime& runtime, const Graph& graph, std::uint32_t seed);

/// The weight of the level set that halves the vertices connected to the first one: a rough bound on a separator.
Offset middle_level_weight(const Graph& graph);

/// The cheapest separator whose vertices are all equally far from one landmark.
Separator level_separator(Runtime& runtime, const Graph& graph, const Landmarks& landmarks);

/// Whether most of a sample of the vertices have one degree, as all do inside a regular grid.
bool is_regular(const Graph& graph);

}  // namespace sluice::dissection

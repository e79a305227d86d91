// Graphs for the tests of the orderings.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>

#include "ordering/graph.hpp"

namespace sluice::graphs {

using Edges = std::vector<std::pair<Index, Index>>;

/// Loops and repeated edges are dropped.
inline Graph from_edges(Index vertices, const Edges& edges) {
  std::vector<std::vector<Index>> lists(vertices);
  for (const auto& [u, v] : edges) {
    if (u == v) continue;
    lists[u].push_back(v);
    lists[v].push_back(u);
  }
  Graph graph;
  for (std::vector<Index>& list : lists) {
    std::sort(list.begin(), list.end());
    graph.neighbours.insert(graph.neighbours.end(), list.begin(), std::unique(list.begin(), list.end()));
    graph.starts.push_back(std::ssize(graph.neighbours));
  }
  graph.weights.assign(vertices, 1);
  return graph;
}

/// With `diagonals`, each square of a layer is cut into two triangles.
inline Edges grid_edges(Index nx, Index ny, Index nz, bool diagonals = false) {
  Edges edges;
  for (Index v = 0; v < nx * ny * nz; ++v) {
    const bool east = v % nx + 1 < nx;
    const bool north = v / nx % ny + 1 < ny;
    if (east) edges.emplace_back(v, v + 1);
    if (north) edges.emplace_back(v, v + nx);
    if (east && north && diagonals) edges.emplace_back(v, v + nx + 1);
    if (v / nx / ny + 1 < nz) edges.emplace_back(v, v + nx * ny);
  }
  return edges;
}

inline Graph grid(Index nx, Index ny, Index nz = 1) { return from_edges(nx * ny * nz, grid_edges(nx, ny, nz)); }

/// Quadratic triangles on a square of `side` vertices a side: each cell joins its three corners and its three edges.
inline Graph quadratic_mesh(Index side) {
  const Index fine = 2 * side - 1;
  Edges edges;
  for (Index corner = 0; corner < fine * (fine - 1); ++corner) {
    if (corner % fine % 2 != 0 || corner / fine % 2 != 0 || corner % fine == fine - 1) continue;
    for (const Index step : {Index{1}, fine}) {
      const std::array cell = {0, step, 2 * step, fine + 1, fine + 1 + step, 2 * fine + 2};
      for (const Index a : cell) {
        for (const Index b : cell) edges.emplace_back(corner + a, corner + b);
      }
    }
  }
  return from_edges(fine * fine, edges);
}

/// The same graph with its vertices numbered at random.
inline Graph shuffled(Index vertices, Edges edges) {
  std::vector<Index> numbers(vertices);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  for (auto& [u, v] : edges) std::tie(u, v) = std::pair(numbers[u], numbers[v]);
  return from_edges(vertices, edges);
}

/// Random edges between vertices at most `reach` apart, and random weights up to `heaviest`.
inline Graph random(Index vertices, Index edge_count, Index reach, Index heaviest, unsigned seed) {
  std::mt19937 draw(seed);
  Edges edges;
  for (Index k = 0; vertices > 0 && k < edge_count; ++k) {
    const auto u = static_cast<Index>(draw() % vertices);
    edges.emplace_back(u, (u + 1 + draw() % reach) % vertices);
  }
  Graph graph = from_edges(vertices, edges);
  for (Index& weight : graph.weights) weight = static_cast<Index>(1 + draw() % heaviest);
  return graph;
}

/// Joins each vertex v but the first to `parent(v)`.
template <class Parent>
Graph tree(Index vertices, Parent parent) {
  Edges edges;
  for (Index v = 1; v < vertices; ++v) edges.emplace_back(v, parent(v));
  return from_edges(vertices, edges);
}

}  // namespace sluice::graphs

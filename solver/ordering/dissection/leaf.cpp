#include "ordering/dissection/leaf.hpp"

#include <algorithm>

#include "ordering/minimum_degree.hpp"

namespace sluice::dissection {
namespace {

/// An edge from a leaf to its halo.
struct Spoke {
  Index outer;  ///< As numbered in the whole graph.
  Index inner;  ///< As numbered in the leaf.
  Offset edge;  ///< Its place among the neighbours of the inner end.
};

/// The leaf, followed by its halo. Edges within the halo are left out.
Graph graph_with_halo(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers) {
  Offset edges = 0;
  for (Index v = 0; v < count(leaf); ++v) {
    whole.prefetch_after(leaf, v);
    numbers[leaf[v]] = v;
    edges += whole.degree(leaf[v]);
  }
  Graph graph;
  graph.starts.reserve(2 * leaf.size() + 1);
  graph.weights.reserve(2 * leaf.size());
  graph.neighbours.resize(3 * edges);  // Leaves room for the halo's lists, and for most of the elements.
  std::vector<Spoke> spokes;
  Offset edge = 0;
  for (Index v = 0; v < count(leaf); ++v) {
    for (const Index u : whole.around(leaf[v])) {
      if (numbers[u] == none) spokes.push_back({u, v, edge});
      graph.neighbours[edge++] = numbers[u];
    }
    graph.starts.push_back(edge);
    graph.weights.push_back(whole.weights[leaf[v]]);
  }
  std::stable_sort(spokes.begin(), spokes.end(), [](const Spoke& a, const Spoke& b) { return a.outer < b.outer; });
  for (auto spoke = spokes.begin(); spoke != spokes.end();) {
    const Index outer = spoke->outer;
    for (; spoke != spokes.end() && spoke->outer == outer; ++spoke) {
      graph.neighbours[spoke->edge] = graph.vertices();
      graph.neighbours[edge++] = spoke->inner;
    }
    graph.starts.push_back(edge);
    graph.weights.push_back(whole.weights[outer]);
  }
  return graph;
}

}  // namespace

void order_leaf(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers, std::span<Index> order,
                bool shallow) {
  order_with_halo(graph_with_halo(whole, leaf, numbers), order, shallow);
  for (Index& v : order) v = leaf[v];
}

}  // namespace sluice::dissection

#include <gtest/gtest.h>

#include <map>

#include "ordering/dissection/coarsen.hpp"
#include "ordering/dissection/flow.hpp"
#include "ordering/dissection/landmarks.hpp"
#include "ordering/dissection/multilevel.hpp"
#include "ordering/dissection/refine.hpp"
#include "solver/ordering/dissection/graphs.hpp"

namespace sluice::dissection {
namespace {

/// No edge may join the halves, and the weights and the list of the middle must agree with the sides.
void expect_separates(const Graph& graph, const Separator& separator) {
  SideWeights weights = {};
  std::vector<Index> in_middle;
  Offset crossings = 0;
  for (Index v = 0; v < graph.vertices(); ++v) {
    weights[separator.sides[v]] += graph.weights[v];
    if (separator.sides[v] == middle) in_middle.push_back(v);
    for (const Index u : graph.around(v)) crossings += separator.sides[v] == left && separator.sides[u] == right;
  }
  std::vector<Index> listed = separator.vertices;
  std::sort(listed.begin(), listed.end());
  EXPECT_EQ(crossings, 0);
  EXPECT_EQ(weights, separator.weights);
  EXPECT_EQ(listed, in_middle);
}

TEST(Separator, EachMethodSeparatesAndNoRefinementMakesItWorse) {
  Runtime rt({.workers = 1});
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Index vertices = 2 + 13 * seed;
    const Graph graph = graphs::random(vertices, vertices * (1 + seed % 5), 2 + seed % 30, 1 + seed % 4, seed);
    for (Separator separator : {multilevel_separator(rt, graph, {Index(1 + seed % 3), seed}),
                                level_separator(rt, graph, find_landmarks(rt, graph, seed))}) {
      expect_separates(graph, separator);
      const double first = separator.cost();
      refine_by_moves(graph, separator);
      expect_separates(graph, separator);
      const double second = separator.cost();
      refine_by_flow(graph, separator, vertices / 5);
      expect_separates(graph, separator);
      EXPECT_TRUE(separator.cost() <= second && second <= first);
    }
  }
}

TEST(Separator, FlowFindsANeckThatNoSingleMoveApproaches) {
  Runtime rt({.workers = 1});
  graphs::Edges edges = graphs::grid_edges(20, 60, 1);
  std::erase_if(edges,
                [](auto edge) { return edge.first / 20 == 32 && edge.second / 20 == 33 && edge.first % 10 > 0; });
  const Graph graph = graphs::from_edges(1200, edges);
  Separator separator = make_separator(rt, graph, [](Index v) { return v < 560 ? left : v < 580 ? middle : right; });
  EXPECT_TRUE(refine_by_flow(graph, separator, 200));
  expect_separates(graph, separator);
  EXPECT_EQ(separator.weights[middle], 2);
}

TEST(Separator, LevelSetsFindTheDiagonalPlaneOfACube) {
  Runtime rt({.workers = 1});
  const Graph graph = graphs::shuffled(8000, graphs::grid_edges(20, 20, 20));
  EXPECT_LE(level_separator(rt, graph, find_landmarks(rt, graph, 0)).weights[middle], 300);
}

TEST(Coarsen, KeepsTheWeightsAndTheEdgesBetweenClusters) {
  Runtime rt({.workers = 3});
  const Graph fine = graphs::random(60'000, 200'000, 500, 3, 1);
  for (const Index size : {2, 4}) {
    const CoarseGraph coarse = coarsen(rt, fine, {}, {size, 20, 12345});
    EXPECT_LT(coarse.graph.vertices(), 0.6 * fine.vertices());
    Array<Index> weights(coarse.graph.vertices(), 0);
    std::map<std::pair<Index, Index>, float> expected, found;
    for (Index v = 0; v < fine.vertices(); ++v) {
      const Index c = coarse.coarse_vertex[v];
      weights[c] += fine.weights[v];
      for (const Index u : fine.around(v)) {
        if (coarse.coarse_vertex[u] != c) ++expected[{c, coarse.coarse_vertex[u]}];
      }
    }
    for (Index c = 0; c < coarse.graph.vertices(); ++c) {
      for (Offset e = coarse.graph.starts[c]; e < coarse.graph.starts[c + 1]; ++e) {
        found[{c, coarse.graph.neighbours[e]}] = coarse.strengths[e];
      }
    }
    EXPECT_TRUE(weights == coarse.graph.weights && found == expected);
    EXPECT_LE(*std::max_element(weights.begin(), weights.end()), 20);
  }
}

}  // namespace
}  // namespace sluice::dissection

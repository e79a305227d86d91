#include <gtest/gtest.h>

#include <map>
#include <random>

#include "ordering/dissection/coarsen.hpp"
#include "ordering/dissection/flow.hpp"
#include "ordering/dissection/landmarks.hpp"
#include "ordering/dissection/multilevel.hpp"
#include "ordering/dissection/random.hpp"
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
      refine_by_flow(rt, graph, separator, vertices / 5, 1);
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
  EXPECT_TRUE(refine_by_flow(rt, graph, separator, 200, 1));
  expect_separates(graph, separator);
  EXPECT_EQ(separator.weights[middle], 2);
}

// Two heavy vertices, which no band takes in, lie at the ends. Each way to put the others on the left is tried.
TEST(Separator, FlowFindsTheLightestOfAllCuts) {
  Runtime rt({.workers = 1});
  constexpr Index inner = 12, heavy = 1'000'000;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    graphs::Edges edges;
    for (Index v = 0; v < inner; ++v) {
      edges.emplace_back(v, random() % inner);
      edges.emplace_back(v, (v + 1) % inner);
      if (random() % 3 == 0) edges.emplace_back(v, inner);
      if (random() % 3 == 0) edges.emplace_back(v, inner + 1);
    }
    Graph graph = graphs::from_edges(inner + 2, edges);
    for (Index v = 0; v < inner + 2; ++v) graph.weights[v] = v < inner ? 1 + random() % (1 + seed % 20) : heavy;
    Offset lightest = heavy;
    for (unsigned on_left = 1 << inner; on_left < 2 << inner; ++on_left) {
      Offset weight = 0;
      for (Index v = 0; v < inner + 2; ++v) {
        const auto is_left = [&](Index u) { return (on_left >> u & 1) != 0; };
        if (!is_left(v) && std::ranges::any_of(graph.around(v), is_left)) weight += graph.weights[v];
      }
      lightest = std::min(lightest, weight);
    }
    Separator separator = make_separator(rt, graph, [](Index v) { return v < inner ? middle : Side(v - inner); });
    refine_by_flow(rt, graph, separator, inner, 1);
    expect_separates(graph, separator);
    EXPECT_EQ(separator.weights[middle], lightest) << seed;
  }
}

/// A wall of random thickness across a grid of 60 x 60 x 30, with random weights.
Separator rough_wall(Runtime& rt, Graph& graph) {
  graph = graphs::grid(60, 60, 30);
  std::mt19937 random(1);
  for (Index& weight : graph.weights) weight = 1 + random() % 3;
  return make_separator(rt, graph, [](Index v) {
    const Index layer = v / 3600, thickness = 1 + pick(branch(0, v % 3600), 3);
    return layer < 14 ? left : layer < 14 + thickness ? middle : right;
  });
}

TEST(Separator, FlowInPatchesEndsAtTheSameCut) {
  Runtime rt({.workers = 4});
  Graph graph;
  Separator alone = rough_wall(rt, graph);
  Separator shared = alone;
  EXPECT_TRUE(refine_by_flow(rt, graph, alone, 35'000, 1));
  EXPECT_TRUE(refine_by_flow(rt, graph, shared, 35'000, 4));
  expect_separates(graph, shared);
  EXPECT_TRUE(alone.sides == shared.sides);
}

TEST(Separator, PatchesSmoothARoughSeparator) {
  Runtime rt({.workers = 4});
  Graph graph;
  Separator separator = rough_wall(rt, graph);
  const double rough = separator.cost();
  smooth_in_patches(rt, graph, separator);
  expect_separates(graph, separator);
  EXPECT_LT(separator.cost(), 0.6 * rough);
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

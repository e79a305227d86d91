#include "ordering/dissection/dissection.hpp"

#include <gtest/gtest.h>

#include "ordering/dissection/skeleton.hpp"
#include "ordering/libraries.hpp"
#include "ordering/minimum_degree.hpp"
#include "solver/ordering/dissection/graphs.hpp"
#include "symbolic/assembly_tree.hpp"
#include "symbolic/elimination_tree.hpp"

namespace sluice {
namespace {

bool is_permutation(const Array<Index>& order, Index size) {
  std::vector<int> uses(size, 0);
  for (const Index v : order) ++uses.at(v);
  return count(order) == size && std::count(uses.begin(), uses.end(), 1) == size;
}

struct Fill {
  Offset entries = 0;  ///< Below the diagonal.
  double flops = 0;
};

Fill fill_of(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order) {
  if (!is_permutation(order, graph.vertices())) throw std::logic_error("the order is no permutation");
  const EliminationTree tree = elimination_tree(rt, graph, order);
  Fill fill;
  for (Index k = 0; k < tree.nodes(); ++k) {
    fill.entries += tree.borders[k];
    fill.flops += factor_flops(tree.pivots[k], tree.borders[k]);
  }
  return fill;
}

TEST(Dissection, OrdersEveryVertexOfAnyGraphOnce) {
  runtime::Runtime rt({.workers = 2});
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Index vertices = seed < 40 ? seed / 4 : seed;
    const Graph graph = graphs::random(vertices, vertices * (seed % 11) / 2, 1 + seed * 7 % 50, 1 + seed % 3 * 9, seed);
    EXPECT_TRUE(is_permutation(nested_dissection(rt, graph, {.leaf_size = Index(seed % 13)}), vertices)) << seed;
    EXPECT_TRUE(is_permutation(minimum_degree(graph), vertices)) << seed;
  }
}

TEST(Dissection, FindsTheSkeletonOfAQuadraticMeshAndOfNoGrid) {
  runtime::Runtime rt({.workers = 2});
  EXPECT_TRUE(dissection::find_covers(rt, graphs::grid(30, 30, 3)).empty());
  const Graph mesh = graphs::quadratic_mesh(20);
  const dissection::Covers covers = dissection::find_covers(rt, mesh);
  const Index corner = 10 * 39 + 10;
  EXPECT_EQ(covers.at(corner), (std::array{none, none}));
  EXPECT_EQ(covers.at(corner + 1), (std::array{corner, corner + 2}));
  const dissection::Separator cut = dissection::skeleton_separator(rt, mesh, covers, {});
  EXPECT_LE(cut.weights[dissection::middle], 39 + 4);
  for (Index v = 0; v < mesh.vertices(); ++v) {
    for (const Index u : mesh.around(v))
      ASSERT_FALSE(cut.sides[v] == dissection::left && cut.sides[u] == dissection::right);
  }
}

TEST(Dissection, GivesTheSameOrderOnAnyNumberOfWorkers) {
  runtime::Runtime one({.workers = 1});
  runtime::Runtime two({.workers = 2});
  runtime::Runtime eight({.workers = 8});
  for (const Graph& graph : {graphs::grid(40, 40, 40), graphs::shuffled(62'500, graphs::grid_edges(250, 250, 1, true)),
                             graphs::random(80'000, 130'000, 40, 2, 1), graphs::quadratic_mesh(90)}) {
    const Array<Index> order = nested_dissection(one, graph);
    EXPECT_TRUE(is_permutation(order, graph.vertices()));
    EXPECT_TRUE(nested_dissection(two, graph) == order);
    EXPECT_TRUE(nested_dissection(eight, graph) == order);
  }
}

TEST(Dissection, IsAboutAsGoodAsMetisOrBetter) {
  runtime::Runtime rt({.workers = 2});
  const auto ratio = [&](const Graph& graph) {
    return fill_of(rt, graph, nested_dissection(rt, graph)).flops / fill_of(rt, graph, metis_ordering(graph)).flops;
  };
  EXPECT_LT(ratio(graphs::grid(120, 120)), 0.9);
  EXPECT_LT(ratio(graphs::quadratic_mesh(75)), 1.15);
  EXPECT_LT(ratio(graphs::shuffled(8000, graphs::grid_edges(20, 20, 20))), 0.9);
  EXPECT_LT(ratio(graphs::shuffled(9600, graphs::grid_edges(40, 20, 12, true))), 1.15);
  EXPECT_LT(ratio(graphs::from_edges(18'000, graphs::grid_edges(600, 30, 1, true))), 1.15);
  EXPECT_LT(ratio(graphs::random(10'000, 30'000, 200, 3, 1)), 1.15);
}

TEST(Dissection, LosesNothingOnUnconnectedParts) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index cube = 14 * 14 * 14;
  graphs::Edges edges;
  for (Index copy = 0; copy < 5; ++copy) {
    for (const auto& [u, v] : graphs::grid_edges(14, 14, 14)) edges.emplace_back(u + copy * cube, v + copy * cube);
  }
  const Graph one = graphs::grid(14, 14, 14);
  const Graph five = graphs::shuffled(5 * cube + 300, edges);
  EXPECT_LT(fill_of(rt, five, nested_dissection(rt, five)).flops,
            1.25 * 5 * fill_of(rt, one, nested_dissection(rt, one)).flops);
}

TEST(MinimumDegree, MakesNoFillInATree) {
  runtime::Runtime rt({.workers = 1});
  for (const Index branches : {1, 2, 7}) {
    const Graph graph = graphs::tree(5000, [&](Index v) { return (v - 1) / branches; });
    EXPECT_EQ(fill_of(rt, graph, minimum_degree(graph)).entries, 4999) << branches;
  }
}

TEST(MinimumDegree, BeatsAmdOnMeshes) {
  runtime::Runtime rt({.workers = 1});
  for (const Graph& graph : {graphs::grid(100, 100), graphs::grid(18, 18, 18)}) {
    EXPECT_LT(fill_of(rt, graph, minimum_degree(graph)).flops, fill_of(rt, graph, amd_ordering(graph)).flops);
  }
}

TEST(MinimumDegree, CountsTheHalo) {
  // The path 0 - 1 - 2, whose first vertex also touches the halo 3, 4, 5, must be eliminated from its free end.
  Array<Index> order(3);
  order_with_halo(graphs::from_edges(6, {{0, 1}, {1, 2}, {0, 3}, {0, 4}, {0, 5}}), order);
  EXPECT_EQ(order, (Array<Index>{2, 1, 0}));
}

// At these sizes a quadratic step would take 10^11 operations or more.
TEST(Orderings, StayNearLinearOnAwkwardShapes) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index size = 400'000;
  graphs::Edges hubs = graphs::grid_edges(size / 8, 8, 1, true);
  for (Index v = 5; v < size; ++v) hubs.emplace_back(v, v % 5);
  for (const Graph& graph : {graphs::from_edges(size, {}), graphs::tree(size, [](Index) { return 0; }),
                             graphs::grid(size, 1), graphs::from_edges(size, hubs)}) {
    const Offset bound = 10 * graph.starts.back();
    EXPECT_LE(fill_of(rt, graph, nested_dissection(rt, graph)).entries, bound);
    EXPECT_LE(fill_of(rt, graph, minimum_degree(graph)).entries, bound);
  }
}

}  // namespace
}  // namespace sluice

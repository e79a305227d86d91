#include "symbolic/light_analysis.hpp"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "ordering/low_degree.hpp"
#include "solver/ordering/dissection/graphs.hpp"

namespace sluice {
namespace {

/// A diagonal, and an entry for each edge: in both triangles, or only where the edge points.
SparseRows pattern_of(Index order, const graphs::Edges& edges, bool symmetric = true) {
  std::vector<std::set<Index>> rows(order);
  for (const auto& [i, j] : edges) {
    rows[i].insert(j);
    if (symmetric) rows[j].insert(i);
  }
  SparseRows pattern;
  for (Index i = 0; i < order; ++i) {
    rows[i].insert(i);
    append(pattern.cols, rows[i]);
    pattern.starts.push_back(std::ssize(pattern.cols));
  }
  return pattern;
}

/// A random tree, with some more edges between near vertices, and others to one of a few hubs.
graphs::Edges network(Index order, Index hubs, unsigned seed) {
  std::mt19937 random(seed);
  graphs::Edges edges;
  for (Index v = 1; v < order; ++v) {
    const auto near = [&] { return v - 1 - static_cast<Index>(random() % std::min(v, 20)); };
    edges.emplace_back(v, near());
    if (random() % 4 == 0) edges.emplace_back(near(), v);
    if (hubs > 0 && random() % 3 == 0) edges.emplace_back(v, random() % hubs * order / hubs);
  }
  return edges;
}

/// The parent and the border of each vertex.
std::map<Index, std::pair<Index, Index>> by_vertex(const EliminationTree& tree, const Array<Index>& vertices) {
  std::map<Index, std::pair<Index, Index>> nodes;
  for (Index k = 0; k < tree.nodes(); ++k)
    nodes[vertices[k]] = {tree.parents[k] == none ? none : vertices[tree.parents[k]], tree.borders[k]};
  return nodes;
}

TEST(LowDegreeElimination, LeavesTheGraphThatPlainEliminationDoes) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const auto order = static_cast<Index>(1 + seed * seed / 4);
    const graphs::Edges edges = network(order, static_cast<Index>(seed % 5 * 3), seed);
    const LowDegreeElimination low(pattern_of(order, edges, seed % 2 == 0), seed % 2 == 0);

    const Graph graph = graphs::from_edges(order, edges);
    std::map<Index, std::set<Index>> left;
    for (Index v = 0; v < order; ++v) left[v] = {graph.around(v).begin(), graph.around(v).end()};
    for (const Index pivot : low.order()) {
      const std::set<Index> border = left.extract(pivot).mapped();
      ASSERT_THAT(std::vector(low.border(pivot).begin(), low.border(pivot).end()),
                  testing::UnorderedElementsAreArray(border))
          << seed;
      for (const Index v : border) {
        left[v].insert(border.begin(), border.end());
        left[v].erase(v);
        left[v].erase(pivot);
      }
    }

    const LowDegreeElimination::Core core = low.core();
    ASSERT_EQ(core.originals.size(), left.size());
    for (Index v = 0; v < core.graph.vertices(); ++v) {
      std::vector<Index> around;
      for (const Index u : core.graph.around(v)) around.push_back(core.originals[u]);
      ASSERT_THAT(around, testing::UnorderedElementsAreArray(left.at(core.originals[v]))) << seed;
    }
  }
}

TEST(LightAnalysis, GivesTheEliminationTreeOfItsOrder) {
  runtime::Runtime rt({.workers = 2});
  for (unsigned seed = 0; seed < 12; ++seed) {
    const auto order = static_cast<Index>(1 + 400 * seed);
    const graphs::Edges edges = network(order, static_cast<Index>(seed % 3 * 4), seed);
    const auto light = plan_lightly(rt, pattern_of(order, edges, seed % 2 == 0), false, {}, {2});
    ASSERT_TRUE(light.has_value()) << seed;
    const Elimination& found = light.value().elimination;
    const EliminationTree expected = elimination_tree(rt, graphs::from_edges(order, edges), found.col_order);
    EXPECT_EQ(by_vertex(found.tree, found.col_order), by_vertex(expected, expected.vertices)) << seed;
    EXPECT_EQ(found.row_order, found.col_order);
  }
}

TEST(LightAnalysis, TreeGetsNoFill) {
  runtime::Runtime rt({.workers = 1});
  for (const Index branches : {1, 2, 30}) {
    graphs::Edges edges;
    for (Index v = 1; v < 900; ++v) edges.emplace_back(v, (v - 1) / branches);
    const SparseRows pattern = pattern_of(900, edges);
    EXPECT_EQ(plan_lightly(rt, pattern, false, {}, {}).value().elimination.work.entries, pattern.entries());
  }
}

TEST(LightAnalysis, APathIsTakenFromBothEnds) {
  runtime::Runtime rt({.workers = 1});
  const SparseRows path = pattern_of(1001, graphs::grid_edges(1001, 1, 1));
  EXPECT_EQ(plan_lightly(rt, path, false, {}, {}).value().elimination.work.depth, 501);
}

TEST(LightAnalysis, TakesANarrowStripButNoMesh) {
  runtime::Runtime rt({.workers = 1});
  const auto takes = [&](Index width, Index length, Machine machine = {}) {
    const SparseRows pattern = pattern_of(width * length, graphs::grid_edges(width, length, 1, true));
    return plan_lightly(rt, pattern, false, {}, machine).has_value();
  };
  EXPECT_TRUE(takes(3, 10'000));
  EXPECT_FALSE(takes(3, 10'000, {.threads = 16}));
  EXPECT_FALSE(takes(20, 200));
  EXPECT_FALSE(takes(100, 100));
}

TEST(LightAnalysis, OnlyAThinSymmetricPatternBearsAWeakDiagonal) {
  runtime::Runtime rt({.workers = 1});
  const auto bears = [&](Index width, bool symmetric) {
    graphs::Edges band;
    for (Index k = 0; k < 500 * width; ++k) band.emplace_back(k / width, std::min(k / width + 1 + k % width, 499));
    return plan_lightly(rt, pattern_of(500, band, symmetric), false, {}, {}).value().bears_weak_diagonal;
  };
  EXPECT_TRUE(bears(2, true));
  EXPECT_FALSE(bears(2, false));
  EXPECT_FALSE(bears(5, true));
}

}  // namespace
}  // namespace sluice

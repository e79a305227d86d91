#include "distributed/mapping.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

namespace sluice::distributed {
namespace {

/// Appends a tree of fronts in which each parent has two children of `shrink` times its size, and returns its root.
Index grow_tree(AssemblyTree& tree, Index size, Index border, double shrink) {
  std::vector<Index> children;
  for (int k = 0; k < 2 && size > 60; ++k)
    children.push_back(grow_tree(tree, static_cast<Index>(size * shrink) - 9 * k, size, shrink));
  for (const Index child : children) tree.fronts[child].parent = count(tree.fronts);
  if (tree.child_starts.empty()) tree.child_starts.push_back(0);
  tree.children.insert(tree.children.end(), children.begin(), children.end());
  tree.child_starts.push_back(count(tree.children));
  tree.fronts.push_back({size, border, none, 0, 0, 0});
  return count(tree.fronts) - 1;
}

TEST(Mapping, AnyNumberOfRanksGetsEvenWorkInNestedGroups) {
  AssemblyTree tree;
  grow_tree(tree, 8000, 0, 0.62);
  for (const int ranks : {1, 2, 3, 5, 7, 16, 64}) {
    SCOPED_TRACE(ranks);
    const Cluster cluster{.ranks = ranks};
    const Mapping mapping = map_tree(tree, cluster);
    std::vector<std::optional<Grid>> grids(tree.fronts.size());
    for (Index f = 0; f < count(tree.fronts); ++f) {
      if (mapping.owner[f] != none) grids[f] = Grid{mapping.owner[f]};
    }
    for (const SharedFront& shared : mapping.shared) {
      for (const Index child : tree.children_of(shared.front)) {
        const Grid below = grids[child].value_or(Grid{-1});
        EXPECT_TRUE(shared.grid.contains(below.first) && shared.grid.contains(below.ranks().back()));
      }
      grids[shared.front] = shared.grid;
    }
    std::vector<double> seconds(ranks);
    for (Index f = 0; f < count(tree.fronts); ++f) {
      const Grid grid = grids[f].value();
      for (const int rank : grid.ranks())
        seconds.at(rank) += front_seconds(tree, tree.fronts[f], cluster) / grid.size();
    }
    EXPECT_LE(*std::ranges::max_element(seconds), 1.25 * std::accumulate(seconds.begin(), seconds.end(), 0.0) / ranks);
  }
}

TEST(Mapping, TheUsersGridHoldsTheRoot) {
  AssemblyTree tree;
  grow_tree(tree, 2000, 0, 0.62);
  const Grid grid = map_tree(tree, {.ranks = 6, .grid_rows = 3}).shared.back().grid;
  EXPECT_EQ(std::pair(grid.rows, grid.cols), std::pair(3, 2));
}

TEST(Mapping, SmallProblemsUseFewerRanks) {
  AssemblyTree tiny, small, medium;
  grow_tree(medium, 2000, 0, 0.5);
  EXPECT_TRUE(std::has_single_bit<unsigned>(ranks_worth_using(medium, {.ranks = 1000})));
  grow_tree(tiny, 100, 0, 0.5);
  grow_tree(small, 600, 0, 0.5);
  EXPECT_EQ(ranks_worth_using(tiny, {.ranks = 64}), 1);
  EXPECT_GT(ranks_worth_using(small, {.ranks = 64}), 1);
  EXPECT_LT(ranks_worth_using(small, {.ranks = 64}), 16);
  EXPECT_EQ(ranks_worth_using(tiny, {.ranks = 64, .block_size = 8}), 1);
  EXPECT_EQ(ranks_worth_using(tiny, {.ranks = 64, .forced_order = 8}), 64);
}

}  // namespace
}  // namespace sluice::distributed

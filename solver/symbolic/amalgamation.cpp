#include "symbolic/amalgamation.hpp"

#include <utility>

#include "core/loops.hpp"
#include "symbolic/bottom_up.hpp"
#include "symbolic/levels.hpp"

namespace sluice {
namespace {

/// What has become of a node once its children have joined it or stayed apart.
struct Cluster {
  Index pivots;
  Index fronts_below;
  float waste;  ///< The seconds lost to zeros along its most wasteful chain of merges.
  bool joins_parent;
};

/// Whether the child's front should join its parent's. If so, the parent is updated.
bool try_to_merge(const Cluster& child, Index child_border, Cluster& parent, Index parent_border,
                  const FrontCosts& costs) {
  const double pivots = child.pivots;
  const double padded_border = parent.pivots + parent_border;
  double waste = child.waste;
  if (padded_border > child_border) {
    // Counting the child's earlier waste stops a chain of nodes at the length where its cost for each pivot is least.
    waste += costs.entry * 2 * pivots * (padded_border - child_border) +
             costs.flop * (factor_flops(pivots, padded_border) - factor_flops(pivots, child_border));
    if (waste > costs.front + costs.contribution * child_border * child_border) return false;
  }
  parent.pivots += child.pivots;
  parent.waste = std::max(parent.waste, static_cast<float>(waste));
  return true;
}

Array<Cluster> form_clusters(runtime::Runtime& rt, const EliminationTree& tree, const FrontCosts& costs) {
  Array<Cluster> clusters(tree.nodes());
  bottom_up(rt, tree.firsts, light_grain / 4, [&](Index begin, Index end) {
    std::vector<Index> children;
    for (Index k = begin; k < end; ++k) {
      if (k % 4096 == 0) runtime::checkpoint();
      children.clear();
      for (Index c = k - 1; c >= tree.firsts[k]; c = tree.firsts[c] - 1) children.push_back(c);
      if (children.size() > 1) {
        std::sort(children.begin(), children.end(),
                  [&](Index a, Index b) { return std::pair(tree.borders[a], a) > std::pair(tree.borders[b], b); });
      }
      Cluster cluster{tree.pivots[k], 0, 0, false};
      for (const Index c : children) {
        Cluster& child = clusters[c];
        const bool holds_up_siblings = children.size() > 1 && child.pivots > costs.most_pivots_held_up &&
                                       clusters[children[c == children[0] ? 1 : 0]].pivots > costs.most_pivots_held_up;
        child.joins_parent =
            !holds_up_siblings && try_to_merge(child, tree.borders[c], cluster, tree.borders[k], costs);
        cluster.fronts_below += child.fronts_below + (child.joins_parent ? 0 : 1);
      }
      clusters[k] = cluster;
    }
  });
  return clusters;
}

/// The fronts in a postorder, with only their sizes and parents set, and the front of each node.
struct Draft {
  Array<Front> fronts;
  Array<Index> front_of;
};

Draft draft_fronts(const EliminationTree& tree, const Array<Cluster>& clusters) {
  Index next = 0;
  for (Index root = tree.nodes() - 1; root >= 0; root = tree.firsts[root] - 1) next += clusters[root].fronts_below + 1;
  Draft draft{Array<Front>(next), Array<Index>(tree.nodes())};
  for (Index k = tree.nodes() - 1; k >= 0; --k) {
    const Index above = tree.parents[k] == none ? none : draft.front_of[tree.parents[k]];
    draft.front_of[k] = clusters[k].joins_parent ? above : --next;
    if (!clusters[k].joins_parent) draft.fronts[next] = {clusters[k].pivots, tree.borders[k], above, 0, 0, 0};
  }
  return draft;
}

void list_children(AssemblyTree& tree) {
  Array<Index>& starts = tree.child_starts;
  starts.assign(tree.fronts.size() + 1, 0);
  for (const Front& front : tree.fronts) {
    if (front.parent != none) ++starts[front.parent + 1];
  }
  tree.children.resize(std::reduce(starts.begin(), starts.end()));
  std::exclusive_scan(starts.begin() + 1, starts.end(), starts.begin() + 1, 0);
  for (Index f = 0; f < count(tree.fronts); ++f) {
    if (tree.fronts[f].parent != none) tree.children[starts[tree.fronts[f].parent + 1]++] = f;
  }
}

/// Liu's order: a child goes first if its subtree needs much more memory than it leaves behind. Returns the new number
/// of each front.
Array<Index> numbers_for_least_memory(runtime::Runtime& rt, AssemblyTree& tree) {
  const Index n = count(tree.fronts);
  const auto block = [&](Index f) { return Offset{tree.fronts[f].border} * tree.fronts[f].border; };
  Array<Index> firsts(n);
  for (Index f = 0; f < n; ++f) firsts[f] = tree.children_of(f).empty() ? f : firsts[tree.children_of(f)[0]];

  Array<Offset> released(n);  // The subtree's peak of contribution blocks, less the one that it leaves.
  bottom_up(rt, firsts, light_grain / 4, [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) {
      std::sort(tree.children.begin() + tree.child_starts[f], tree.children.begin() + tree.child_starts[f + 1],
                [&](Index a, Index b) { return std::pair(released[b], a) < std::pair(released[a], b); });
      Offset waiting = 0;
      Offset peak = 0;
      for (const Index c : tree.children_of(f)) {
        waiting += block(c);
        peak = std::max(peak, waiting + released[c]);
      }
      released[f] = std::max(peak - block(f), waiting);
    }
  });

  Array<Index> numbers(n);
  for (Index f = n - 1; f >= 0; --f) {
    if (tree.fronts[f].parent == none) numbers[f] = f;
    Index next = numbers[f] - (f - firsts[f]);
    for (const Index c : tree.children_of(f)) {
      numbers[c] = next + (c - firsts[c]);
      next = numbers[c] + 1;
    }
  }
  return numbers;
}

Array<Front> renumbered(runtime::Runtime& rt, const Array<Front>& draft, const Array<Index>& numbers) {
  Array<Front> fronts(draft.size());
  for_each_index(rt, count(draft), [&](Index f) {
    fronts[numbers[f]] = draft[f];
    if (draft[f].parent != none) fronts[numbers[f]].parent = numbers[draft[f].parent];
  });
  Index pivots = 0;
  Offset maps = 0;
  for (Front& front : fronts) {
    front.first_pivot = std::exchange(pivots, pivots + front.pivots);
    front.first_map = std::exchange(maps, maps + front.border);
  }
  return fronts;
}

}  // namespace

AssemblyTree amalgamate(runtime::Runtime& rt, const EliminationTree& nodes, const Array<Index>& row_order,
                        const Array<Index>& col_order, const FrontCosts& costs) {
  Draft draft = draft_fronts(nodes, form_clusters(rt, nodes, costs));
  if (const Array<Index> merged = remove_levels(draft.fronts, costs); !merged.empty())
    for_each_index(rt, nodes.nodes(), [&](Index k) { draft.front_of[k] = merged[draft.front_of[k]]; });
  AssemblyTree tree;
  tree.fronts = std::move(draft.fronts);
  list_children(tree);
  const Array<Index> numbers = numbers_for_least_memory(rt, tree);
  tree.fronts = renumbered(rt, tree.fronts, numbers);
  list_children(tree);

  Array<Index> next_places =
      tabulate<Index>(rt, count(numbers), [&](Index f) { return tree.fronts[numbers[f]].first_pivot; });
  Array<Index> places(row_order.size());
  for (Index k = 0, pivot = 0; k < nodes.nodes(); ++k) {
    for (Index p = 0; p < nodes.pivots[k]; ++p) places[pivot++] = next_places[draft.front_of[k]]++;
  }
  tree.row_order.resize(places.size());
  tree.col_order.resize(places.size());
  for_each_index(rt, count(places), [&](Index pivot) {
    tree.row_order[places[pivot]] = row_order[pivot];
    tree.col_order[places[pivot]] = col_order[pivot];
  });
  return tree;
}

}  // namespace sluice

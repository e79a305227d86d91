#include "symbolic/elimination_tree.hpp"

#include <array>
#include <cstring>
#include <tuple>

#include "core/scans.hpp"
#include "symbolic/linking.hpp"

namespace sluice {
namespace {

/// How many nodes one task takes: all of them, if the graph is small.
Index run_length(runtime::Runtime& rt, const Graph& graph, int runs_a_worker) {
  const Offset most = rt.workers() == 1 ? 1 : runs_a_worker * rt.workers();
  return graph.vertices() / std::clamp<Offset>(graph.starts.back() / light_grain, 1, most) + 1;
}

/// Numbers the nodes in postorder, with each node's largest subtree last. A path to the root then breaks its run of
/// consecutive numbers at most log n times.
EliminationTree in_postorder(runtime::Runtime& rt, const LinkedNodes& linked) {
  struct Node {
    Index size;     ///< Of its subtree.
    Index largest;  ///< The size of its largest child's subtree, until that child has its number.
    Index number;
    Index next;  ///< The last number that is still free for its other children.
  };
  const Array<Index>& parents = linked.parents;
  const Index n = count(parents);
  const Index runs = count(linked.run_starts) - 1;
  Array<Node> nodes = tabulate<Node>(rt, n, [](Offset) { return Node{1, 0, 0, 0}; });
  const auto add_to_parent = [&](Index k) {
    if (parents[k] == none) return;
    nodes[parents[k]].size += nodes[k].size;
    nodes[parents[k]].largest = std::max(nodes[parents[k]].largest, nodes[k].size);
  };
  runtime::parallel_for(rt, runs, [&](Offset run) {
    for (Index k = linked.run_starts[run]; k < linked.run_starts[run + 1]; ++k) {
      if (!linked.in_top[k]) add_to_parent(k);
    }
  });
  for (const Index k : linked.top) add_to_parent(k);

  Node above_roots{n + 1, 0, n, n - 1};
  const auto take_number = [&](Index k) {
    Node& node = nodes[k];
    Node& parent = parents[k] == none ? above_roots : nodes[parents[k]];
    if (node.size == parent.largest) {
      node.number = parent.number - 1;
      parent.largest = 0;
    } else {
      node.number = parent.next;
      parent.next -= node.size;
    }
    node.next = node.number - 1 - node.largest;
  };
  std::for_each(linked.top.rbegin(), linked.top.rend(), take_number);
  runtime::parallel_for(rt, runs, [&](Offset run) {
    for (Index k = linked.run_starts[run + 1] - 1; k >= linked.run_starts[run]; --k) {
      if (!linked.in_top[k]) take_number(k);
    }
  });

  EliminationTree tree{Array<Index>(n), Array<Index>(n), Array<Index>(n), {}, {}};
  for_each_index(rt, n, [&](Index k) {
    const Index number = nodes[k].number;
    tree.vertices[number] = linked.vertices[k];
    tree.parents[number] = parents[k] == none ? none : nodes[parents[k]].number;
    tree.firsts[number] = number + 1 - nodes[k].size;
  });
  return tree;
}

class CommonAncestors {
 public:
  CommonAncestors(runtime::Runtime& rt, const Array<Index>& parents, Index length)
      : parents_(parents), tops_(parents.size()) {
    runtime::parallel_chunks(rt, count(parents), length, [&](Index begin, Index end) {
      for (Index k = end - 1; k >= begin; --k) tops_[k] = k + 1 < end && parents[k] == k + 1 ? tops_[k + 1] : k;
    });
  }

  /// For nodes a < b of one tree.
  Index lowest(Index a, Index b) const {
    while (tops_[a] < b) a = parents_[tops_[a]];
    return std::max(a, b);
  }

 private:
  const Array<Index>& parents_;
  Array<Index> tops_;  ///< The end of a run of consecutive numbers on the way from each node to the root.
};

/// Sorts one or more distinct numbers. A few go quickest by counting the lesser ones of each, which takes no branch.
/// For that `numbers` must have room for seven more.
void sort_distinct(Index* numbers, Index size, Index* sorted) {
  if (size <= 2) return static_cast<void>(std::tie(sorted[0], sorted[1]) = std::minmax(numbers[0], numbers[size - 1]));
  if (size > 96) return std::sort(sorted, std::copy_n(numbers, size, sorted));
  std::fill_n(numbers + size, 7, 0);
  using Four = Index __attribute__((vector_size(4 * sizeof(Index))));
  for (Index first = 0; first < size; first += 8) {
    std::array<Four, 2> own, ranks{};
    std::memcpy(own.data(), numbers + first, sizeof(own));
    for (Index k = 0; k < size; ++k) {
      ranks[0] -= own[0] > numbers[k];
      ranks[1] -= own[1] > numbers[k];
    }
    for (Index k = 0; k < std::min(8, size - first); ++k) sorted[ranks[k / 4][k % 4]] = numbers[first + k];
  }
}

/// Row k of L covers the paths from k's earlier neighbours up to k. It adds its weight where a path starts and takes it
/// off where paths meet or end, so that a node's border is the sum over its subtree (Gilbert, Ng and Peyton, by rows).
Array<Index> border_sizes(runtime::Runtime& rt, const Graph& graph, const EliminationTree& tree) {
  const Array<Index> places = inverse_permutation(rt, tree.vertices);
  const CommonAncestors ancestors(rt, tree.parents, run_length(rt, graph, 1));
  // Partial sums may wrap around. A task writes `own` for its nodes, and `shared` for those of other tasks.
  Array<std::uint32_t> own(tree.nodes());
  Array<std::uint32_t> shared = tabulate<std::uint32_t>(rt, tree.nodes(), [](Offset) { return 0; });
  runtime::parallel_chunks(rt, tree.nodes(), run_length(rt, graph, 4), [&](Index begin, Index end) {
    const auto add = [&](Index node, Index weight) {
      if (node >= begin) {
        own[node] += weight;
      } else {
        std::atomic_ref(shared[node]).fetch_add(weight, std::memory_order_relaxed);
      }
    };
    std::vector<Index> unsorted, earlier;
    for (Index k = begin; k < end; ++k) {
      if (k % 4096 == 0) runtime::checkpoint();
      graph.prefetch_after(tree.vertices, k);
      own[k] = 0;
      if (tree.firsts[k] == k) continue;
      const std::span<const Index> around = graph.around(tree.vertices[k]);
      if (around.size() + 8 > earlier.size()) earlier = unsorted = std::vector<Index>(2 * around.size() + 8);
      Index size = 0;
      for (const Index u : around) {
        unsorted[size] = places[u];
        size += places[u] < k;
      }
      sort_distinct(unsorted.data(), size, earlier.data());
      add(earlier[0], tree.pivots[k]);
      for (Index e = 1; e < size; ++e) {
        if (tree.firsts[earlier[e]] <= earlier[e - 1]) continue;
        add(earlier[e], tree.pivots[k]);
        add(ancestors.lowest(earlier[e - 1], earlier[e]), -tree.pivots[k]);
      }
      add(k, -tree.pivots[k]);
    }
  });

  const auto sums = running_sums<std::uint32_t>(rt, tree.nodes(), [&](Index k) { return own[k] + shared[k]; });
  return tabulate<Index>(rt, tree.nodes(), [&](Index k) { return sums[k + 1] - sums[tree.firsts[k]]; });
}

}  // namespace

EliminationTree elimination_tree(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order) {
  EliminationTree tree = in_postorder(rt, link_nodes(rt, graph, order));
  tree.pivots = tabulate<Index>(rt, tree.nodes(), [&](Index k) { return graph.weights[tree.vertices[k]]; });
  tree.borders = border_sizes(rt, graph, tree);
  return tree;
}

EliminationTree tree_from_parents(runtime::Runtime& rt, Array<Index> vertices, Array<Index> parents,
                                  const Array<Index>& borders) {
  const Index n = count(vertices);
  EliminationTree tree = in_postorder(rt, {std::move(vertices), std::move(parents), {0, n}, {}, Array<char>(n, 0)});
  tree.pivots.assign(n, 1);
  tree.borders = tabulate<Index>(rt, n, [&](Index k) { return borders[tree.vertices[k]]; });
  return tree;
}

}  // namespace sluice

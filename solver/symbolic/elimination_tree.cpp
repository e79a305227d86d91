#include "symbolic/elimination_tree.hpp"

#include "core/loops.hpp"

namespace sluice {
namespace {

/// How many nodes one task takes: all of them, if the graph is small.
Index run_length(runtime::Runtime& rt, const Graph& graph, int runs_a_worker) {
  const Offset most = rt.workers() == 1 ? 1 : runs_a_worker * rt.workers();
  return graph.vertices() / std::clamp<Offset>(graph.starts.back() / light_grain, 1, most) + 1;
}

/// Liu's algorithm: each node in turn becomes the parent of the roots above its earlier neighbours. Runs of nodes are
/// linked in parallel. A node whose subtree reaches outside its run waits for a serial pass; in a good order few do.
class Linker {
 public:
  Linker(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order)
      : graph_(graph),
        order_(order),
        places_(inverse_permutation(rt, order)),
        parents_(order.size()),
        ancestors_(order.size()),
        sealed_(order.size()) {
    const Index length = run_length(rt, graph, 1);
    std::vector<std::vector<Index>> waiting(count(order) / length + 1);
    runtime::parallel_chunks(rt, count(order), length,
                             [&](Index begin, Index end) { waiting[begin / length] = link_run(begin, end); });
    for (const std::vector<Index>& run : waiting) {
      for (const Index k : run) link(k);
    }
  }

  Array<Index> parents() && { return std::move(parents_); }

 private:
  Index root_above(Index k) {
    while (ancestors_[k] != k) k = ancestors_[k] = ancestors_[ancestors_[k]];
    return k;
  }

  void link(Index k) {
    for (const Index u : graph_.around(order_[k])) {
      if (places_[u] > k) continue;
      const Index root = root_above(places_[u]);
      if (root != k) parents_[root] = ancestors_[root] = k;
    }
  }

  /// Returns the nodes that must wait.
  std::vector<Index> link_run(Index begin, Index end) {
    std::vector<Index> waiting;
    for (Index k = begin; k < end; ++k) {
      parents_[k] = none;
      ancestors_[k] = k;
      sealed_[k] = begin > 0 && reaches_outside(k, begin);
      if (!sealed_[k]) {
        link(k);
        continue;
      }
      waiting.push_back(k);
      for (const Index u : graph_.around(order_[k])) {
        if (begin <= places_[u] && places_[u] < k) sealed_[root_above(places_[u])] = true;
      }
    }
    return waiting;
  }

  bool reaches_outside(Index k, Index begin) {
    const std::span<const Index> around = graph_.around(order_[k]);
    return std::any_of(around.begin(), around.end(), [&](Index u) {
      return places_[u] < begin || (places_[u] < k && sealed_[root_above(places_[u])]);
    });
  }

  const Graph& graph_;
  const Array<Index>& order_;
  Array<Index> places_;
  Array<Index> parents_;
  Array<Index> ancestors_;  ///< Shortcuts towards the root.
  Array<char> sealed_;      ///< The node waits, or its parent does.
};

/// Numbers the nodes in postorder, with each node's largest subtree last. A path to the root then breaks its run of
/// consecutive numbers at most log n times.
EliminationTree in_postorder(runtime::Runtime& rt, const Array<Index>& parents, const Array<Index>& order) {
  struct Node {
    Index size;     ///< Of its subtree.
    Index largest;  ///< The size of its largest child's subtree, until that child has its number.
    Index number;
    Index next;  ///< The last number that is still free for its other children.
  };
  const Index n = count(parents);
  Array<Node> nodes = tabulate<Node>(rt, n, [](Offset) { return Node{1, 0, 0, 0}; });
  for (Index k = 0; k < n; ++k) {
    if (parents[k] == none) continue;
    nodes[parents[k]].size += nodes[k].size;
    nodes[parents[k]].largest = std::max(nodes[parents[k]].largest, nodes[k].size);
  }
  Node above_roots{n + 1, 0, n, n - 1};
  for (Index k = n - 1; k >= 0; --k) {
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
  }

  EliminationTree tree{Array<Index>(n), Array<Index>(n), Array<Index>(n), {}, {}};
  for_each_index(rt, n, [&](Index k) {
    const Index number = nodes[k].number;
    tree.vertices[number] = order[k];
    tree.parents[number] = parents[k] == none ? none : nodes[parents[k]].number;
    tree.firsts[number] = number + 1 - nodes[k].size;
  });
  return tree;
}

class CommonAncestors {
 public:
  explicit CommonAncestors(const Array<Index>& parents) : parents_(parents), tops_(parents.size()) {
    for (Index k = count(parents) - 1; k >= 0; --k) tops_[k] = parents[k] == k + 1 ? tops_[k + 1] : k;
  }

  /// For nodes a < b of one tree.
  Index lowest(Index a, Index b) const {
    while (tops_[a] < b) a = parents_[tops_[a]];
    return std::max(a, b);
  }

 private:
  const Array<Index>& parents_;
  Array<Index> tops_;  ///< The end of the run of consecutive numbers on the way from each node to the root.
};

/// Row k of L covers the paths from k's earlier neighbours up to k. It adds its weight where a path starts and takes it
/// off where paths meet or end, so that a node's border is the sum over its subtree (Gilbert, Ng and Peyton, by rows).
Array<Index> border_sizes(runtime::Runtime& rt, const Graph& graph, const EliminationTree& tree) {
  const Array<Index> places = inverse_permutation(rt, tree.vertices);
  const CommonAncestors ancestors(tree.parents);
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
    std::vector<Index> earlier;
    for (Index k = begin; k < end; ++k) {
      own[k] = 0;
      if (tree.firsts[k] == k) continue;
      earlier.clear();
      for (const Index u : graph.around(tree.vertices[k])) {
        if (places[u] < k) earlier.push_back(places[u]);
      }
      std::sort(earlier.begin(), earlier.end());
      add(earlier[0], tree.pivots[k]);
      for (std::size_t e = 1; e < earlier.size(); ++e) {
        if (tree.firsts[earlier[e]] <= earlier[e - 1]) continue;
        add(earlier[e], tree.pivots[k]);
        add(ancestors.lowest(earlier[e - 1], earlier[e]), -tree.pivots[k]);
      }
      add(k, -tree.pivots[k]);
    }
  });

  Array<Index> borders(tree.nodes());
  for (Index k = 0; k < tree.nodes(); ++k) {
    borders[k] = static_cast<Index>(own[k] + shared[k]);
    if (tree.parents[k] != none) own[tree.parents[k]] += borders[k];
  }
  return borders;
}

}  // namespace

EliminationTree elimination_tree(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order) {
  EliminationTree tree = in_postorder(rt, Linker(rt, graph, order).parents(), order);
  tree.pivots = tabulate<Index>(rt, tree.nodes(), [&](Index k) { return graph.weights[tree.vertices[k]]; });
  tree.borders = border_sizes(rt, graph, tree);
  return tree;
}

}  // namespace sluice

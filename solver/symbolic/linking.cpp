// Liu's algorithm: each node in turn becomes the parent of the roots above its earlier neighbours. Runs of nodes are
// linked in parallel. A node whose subtree reaches outside its run waits for a serial pass, in which each finished
// subtree is one node. So few edges should leave a run. After dissection a stretch of the order makes a good run.
// Minimum degree jumps about, and then a strip of consecutive vertices does better, if the matrix is numbered with any
// locality.
#include "symbolic/linking.hpp"

#include <array>
#include <limits>
#include <utility>

#include "core/scans.hpp"

namespace sluice {
namespace {

bool strips_cut_fewer_edges(const Graph& graph, const Array<Index>& places, Index length) {
  constexpr Index samples = 509, most_neighbours = 16;
  Index edges = 0, cut_by_stretches = 0, cut_by_strips = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    const auto v = static_cast<Index>(Offset{graph.vertices()} * sample / samples);
    for (const Index u : graph.around(v).first(std::min(graph.degree(v), most_neighbours))) {
      ++edges;
      cut_by_stretches += places[u] / length != places[v] / length;
      cut_by_strips += u / length != v / length;
    }
  }
  return 8 * cut_by_stretches > edges && 2 * cut_by_strips < cut_by_stretches;
}

/// A stable sort of the order by strips of `length` vertices.
Array<Index> sorted_by_strip(runtime::Runtime& rt, const Array<Index>& order, Index length) {
  const Index strips = count(order) / length + 1;
  std::vector<std::vector<Index>> next = by_chunks(rt, count(order), [&](Index begin, Index end) {
    std::vector<Index> members(strips, 0);
    for (Index k = begin; k < end; ++k) ++members[order[k] / length];
    return members;
  });
  for (Index strip = 0, place = 0; strip < strips; ++strip) {
    for (std::vector<Index>& chunk : next) place += std::exchange(chunk[strip], place);
  }
  Array<Index> sorted(order.size());
  runtime::parallel_chunks(rt, count(order), light_grain, [&](Index begin, Index end) {
    std::vector<Index> own = next[begin / light_grain];
    for (Index k = begin; k < end; ++k) sorted[own[order[k] / length]++] = order[k];
  });
  return sorted;
}

class Linker {
 public:
  Linker(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order)
      : graph_(graph), places_(inverse_permutation(rt, order)), links_(order.size()) {
    const Index n = count(order);
    const Offset most_runs = rt.workers() <= 2 ? rt.workers() : 3 * rt.workers();
    const Index length =
        n / static_cast<Index>(std::clamp<Offset>(graph.starts.back() / (4 * light_grain), 1, most_runs)) + 1;
    if (length < n && strips_cut_fewer_edges(graph, places_, length)) {
      tree_.vertices = sorted_by_strip(rt, order, length);
      own_numbers_ = inverse_permutation(rt, tree_.vertices);
    } else {
      tree_.vertices = tabulate<Index>(rt, n, [&](Index k) { return order[k]; });
    }
    numbers_ = own_numbers_.empty() ? places_.data() : own_numbers_.data();
    tree_.parents.resize(n);
    tree_.in_top.resize(n);
    for (Offset begin = 0; begin < n; begin += length) tree_.run_starts.push_back(static_cast<Index>(begin));
    tree_.run_starts.push_back(n);
    runtime::parallel_chunks(rt, n, length, [&](Index begin, Index end) { link_run(begin, end); });

    const auto node_at = [&](Index place) { return own_numbers_.empty() ? place : numbers_[order[place]]; };
    tree_.top = indices_where(rt, n, [&](Index place) { return tree_.in_top[node_at(place)]; });
    for_each_index(rt, count(tree_.top), [&](Index t) { tree_.top[t] = node_at(tree_.top[t]); });
    if (length < n) link_top(rt, length);
  }

  LinkedNodes tree() && { return std::move(tree_); }

 private:
  struct Link {
    Index ancestor;  ///< A shortcut towards the root.
    Index horizon;   ///< At a root: the first place at which a node that is linked late or elsewhere adopts it.
  };
  static constexpr Index waits = -1;

  Index root_above(Index k) {
    while (links_[k].ancestor != k) k = links_[k].ancestor = links_[links_[k].ancestor].ancestor;
    return k;
  }

  void adopt(Index root, Index k) { tree_.parents[root] = links_[root].ancestor = k; }

  /// For each vertex, the place in `top` of the root that its run has given it.
  Array<Index> tops_of_vertices(runtime::Runtime& rt, Index length) {
    Array<Index> tops(links_.size());
    for_each_index(rt, count(tree_.top), [&](Index t) { links_[tree_.top[t]].ancestor = t; });
    runtime::parallel_chunks(rt, count(links_), length, [&](Index begin, Index end) {
      for (Index k = end - 1; k >= begin; --k) {
        if (!tree_.in_top[k]) links_[k].ancestor = links_[tree_.parents[k]].ancestor;
        tops[tree_.vertices[k]] = links_[k].ancestor;
      }
    });
    return tops;
  }

  /// For each node of `top` in a range, the earlier ones that it reaches, and then `none`.
  Array<Index> list_reached(const Array<Index>& tops, Index begin, Index end) const {
    const auto around = [&](Index t) {
      return links_[tree_.top[t]].horizon == waits ? graph_.around(tree_.vertices[tree_.top[t]])
                                                   : std::span<const Index>();
    };
    std::size_t size = 0;
    for (Index t = begin; t < end; ++t) size += around(t).size() + 1;
    Array<Index> reached(size);
    size = 0;
    for (Index t = begin; t < end; ++t) {
      std::array<Index, 16> recent;  // which weeds out most repeats
      recent.fill(none);
      for (const Index u : around(t)) {
        const Index other = reached[size] = tops[u];
        size += static_cast<int>(other < t) & static_cast<int>(std::exchange(recent[other % 16U], other) != other);
      }
      reached[size++] = none;
    }
    reached.resize(size);
    return reached;
  }

  void link_top(runtime::Runtime& rt, Index length) {
    constexpr Index grain = 2048;
    const Array<Index>& top = tree_.top;
    const Array<Index> tops = tops_of_vertices(rt, length);
    std::vector<Array<Index>> lists(count(top) / grain + 1);
    runtime::parallel_chunks(rt, count(top), grain,
                             [&](Index begin, Index end) { lists[begin / grain] = list_reached(tops, begin, end); });
    Array<Index> ancestors = tabulate<Index>(rt, count(top), std::identity());
    for (Index t = 0; const Array<Index>& list : lists) {
      runtime::checkpoint();
      for (Index below : list) {
        if (below == none) {
          ++t;
          continue;
        }
        for (Index next; (next = std::exchange(ancestors[below], t)) != t; below = next) {
          if (next == below) tree_.parents[top[below]] = top[t];
        }
      }
    }
  }

  void link_run(Index begin, Index end) {
    std::vector<Index> room;
    for (Index k = begin; k < end; ++k) {
      if (k % 4096 == 0) runtime::checkpoint();
      graph_.prefetch_after(tree_.vertices, k);
      const Index v = tree_.vertices[k];
      const Index place = places_[v];
      Index horizon = std::numeric_limits<Index>::max();
      if (graph_.degree(v) > count(room)) room.resize(graph_.degree(v));
      Index earlier = 0;
      for (const Index u : graph_.around(v)) {
        const Index node = room[earlier] = numbers_[u];
        if (node < begin || node >= end) {
          horizon = std::min(horizon, places_[u]);
        } else {
          earlier += node < k;
        }
      }
      Index found = 0;  // Roots take the place of the neighbours, without direct repeats.
      for (Index e = 0, last = none; e < earlier; ++e) {
        const Index root = room[found] = root_above(room[e]);
        found += std::exchange(last, root) != root;
      }
      const std::span roots(room.data(), found);
      for (const Index root : roots) horizon = std::min(horizon, links_[root].horizon);
      const bool late = horizon < place;
      links_[k] = {k, late ? waits : horizon};
      tree_.parents[k] = none;
      for (const Index root : roots) {
        if (late) {
          links_[root].horizon = std::min(links_[root].horizon, place);
        } else {
          adopt(root, k);
        }
      }
    }
    for (Index k = begin; k < end; ++k) tree_.in_top[k] = tree_.parents[k] == none;
  }

  const Graph& graph_;
  Array<Index> places_;       ///< Of each vertex in the order.
  Array<Index> own_numbers_;  ///< Empty if the nodes are numbered by their places.
  const Index* numbers_;      ///< The node of each vertex.
  Array<Link> links_;
  LinkedNodes tree_;
};

}  // namespace

LinkedNodes link_nodes(runtime::Runtime& rt, const Graph& graph, const Array<Index>& order) {
  return Linker(rt, graph, order).tree();
}

}  // namespace sluice

#include "ordering/dissection/coarsen.hpp"

#include <numeric>
#include <utility>

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {
namespace {

/// Each cluster is a list that starts at its leader.
class Clusters {
 public:
  Clusters(const Graph& graph, std::span<const float> strengths, const ClusterRules& rules)
      : graph_(graph),
        strengths_(strengths),
        rules_(rules),
        leaders_(graph.vertices()),
        next_(graph.vertices()),
        weights_(graph.vertices()) {}

  /// The chunks form clusters within themselves, in parallel. The vertices that they leave over follow in order.
  void form(Runtime& runtime) {
    const Chunks chunks(graph_.vertices(), work(graph_) / 2);
    std::vector<std::vector<Index>> left_over(chunks.size());
    chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) { left_over[chunk] = form_within(begin, end); });
    std::vector<Index> lonely;
    for (const std::vector<Index>& vertices : left_over) {
      for (const Index v : vertices) {
        if (leaders_[v] == none && !place(v, 0, graph_.vertices())) lonely.push_back(v);
      }
    }
    group(lonely);
  }

  bool leads(Index v) const { return leaders_[v] == v; }
  Index next(Index v) const { return next_[v]; }
  Index weight(Index leader) const { return weights_[leader]; }

 private:
  float strength(Offset edge) const { return strengths_.empty() ? 1.0F : strengths_[edge]; }

  void found(Index leader) {
    leaders_[leader] = leader;
    next_[leader] = none;
    weights_[leader] = graph_.weights[leader];
  }

  bool fits(Index v, Index leader) const { return graph_.weights[v] <= rules_.max_weight - weights_[leader]; }

  void join(Index v, Index leader) {
    leaders_[v] = leader;
    next_[v] = next_[leader];
    next_[leader] = v;
    weights_[leader] += graph_.weights[v];
  }

  std::vector<Index> form_within(Index begin, Index end) {
    std::fill(leaders_.begin() + begin, leaders_.begin() + end, none);
    std::vector<Index> left_over;
    const auto visit = [&](Index first, Index last) {
      for (Index v = first; v < last; ++v) {
        if (leaders_[v] == none && !place(v, begin, end)) left_over.push_back(v);
      }
    };
    const Index first = begin + static_cast<Index>(std::uint64_t{rules_.seed} * (end - begin) >> 32);
    visit(first, end);
    visit(begin, first);
    return left_over;
  }

  /// Puts v in a cluster with vertices from [begin, end), unless most of its neighbours lie elsewhere.
  bool place(Index v, Index begin, Index end) { return gather(v, begin, end) || attach(v, begin, end); }

  /// Founds a cluster of v and the free neighbours that are most strongly joined to it for their weight.
  bool gather(Index v, Index begin, Index end) {
    std::array<std::pair<float, Index>, 8> best;
    const Index wanted = rules_.size - 1;
    const Index room = rules_.max_weight - graph_.weights[v];
    Index held = 0, outside = 0;
    for (Offset edge = graph_.starts[v]; edge < graph_.starts[v + 1]; ++edge) {
      const Index u = graph_.neighbours[edge];
      if (u < begin || u >= end) {
        ++outside;
      } else if (leaders_[u] == none && graph_.weights[u] <= room) {
        const float rating = strength(edge) / static_cast<float>(graph_.weights[u]);
        Index rank = held;
        for (; rank > 0 && best[rank - 1].first < rating; --rank) best[rank] = best[rank - 1];
        best[rank] = {rating, u};
        held = std::min(held + 1, wanted);
      }
    }
    if (held == 0 || 2 * outside > graph_.degree(v)) return false;
    found(v);
    for (Index k = 0; k < held && best[k].first >= 0.5F * best[0].first; ++k) {
      if (fits(best[k].second, v)) join(best[k].second, v);
    }
    return true;
  }

  /// Adds v to the neighbouring cluster that is most strongly joined to it for its weight.
  bool attach(Index v, Index begin, Index end) {
    Index best = none, outside = 0;
    float best_rating = 0;
    for (Offset edge = graph_.starts[v]; edge < graph_.starts[v + 1]; ++edge) {
      const Index u = graph_.neighbours[edge];
      if (u < begin || u >= end) {
        ++outside;
      } else if (const Index leader = leaders_[u]; leader != none && fits(v, leader)) {
        const float rating = strength(edge) / static_cast<float>(weights_[leader]);
        if (rating > best_rating) best = leader, best_rating = rating;
      }
    }
    if (best == none || 2 * outside > graph_.degree(v)) return false;
    join(v, best);
    return true;
  }

  /// Clusters the vertices that no neighbour has room for, like the points of a star, by the neighbour they share.
  void group(const std::vector<Index>& lonely) {
    std::vector<std::pair<Index, Index>> by_hub;
    for (const Index v : lonely) {
      Offset best = graph_.starts[v];
      for (Offset edge = best; edge < graph_.starts[v + 1]; ++edge) {
        if (strength(edge) > strength(best)) best = edge;
      }
      if (leaders_[v] == none) by_hub.emplace_back(graph_.degree(v) > 0 ? graph_.neighbours[best] : none, v);
    }
    std::sort(by_hub.begin(), by_hub.end());
    Index leader = none, leader_hub = none;
    for (const auto& [hub, v] : by_hub) {
      if (leader != none && hub == leader_hub && fits(v, leader)) {
        join(v, leader);
      } else {
        found(leader = v);
        leader_hub = hub;
      }
    }
  }

  const Graph& graph_;
  std::span<const float> strengths_;
  ClusterRules rules_;
  Array<Index> leaders_;  ///< `none` while a vertex is free.
  Array<Index> next_;
  Array<Index> weights_;  ///< At the leaders, of their clusters.
};

class Contraction {
 public:
  Contraction(const Graph& fine, std::span<const float> strengths, const Clusters& clusters)
      : fine_(fine), strengths_(strengths), clusters_(clusters), chunks_(fine.vertices(), work(fine)) {}

  CoarseGraph run(Runtime& runtime) {
    number_clusters(runtime);
    const Index vertices = first_vertices_.back();
    coarse_.graph.starts.resize(vertices + 1);
    coarse_.graph.weights.resize(vertices);
    std::vector<Array<Index>> neighbours(chunks_.size());
    std::vector<Array<float>> strengths(chunks_.size());
    chunks_.for_each(runtime, [&](Index chunk, Index, Index) {
      Edges edges = merge_edges(chunk);
      neighbours[chunk] = std::move(edges.neighbours);
      strengths[chunk] = std::move(edges.strengths);
    });
    coarse_.graph.neighbours = join_shares(runtime, std::move(neighbours), first_vertices_, coarse_.graph.starts);
    coarse_.strengths = join_shares(runtime, std::move(strengths), first_vertices_, {});
    return std::move(coarse_);
  }

 private:
  struct Edges {
    Array<Index> neighbours;
    Array<float> strengths;
  };

  void number_clusters(Runtime& runtime) {
    first_vertices_.assign(chunks_.size() + 1, 0);
    chunks_.for_each(runtime, [&](Index chunk, Index begin, Index end) {
      Index leaders = 0;
      for (Index v = begin; v < end; ++v) leaders += clusters_.leads(v);
      first_vertices_[chunk + 1] = leaders;
    });
    std::partial_sum(first_vertices_.begin(), first_vertices_.end(), first_vertices_.begin());
    leaders_.resize(first_vertices_.back());
    fine_edges_.resize(chunks_.size());
    coarse_.coarse_vertex.resize(fine_.vertices());
    chunks_.for_each(runtime, [&](Index chunk, Index begin, Index) {
      Offset edges = 0;
      const Index first = first_vertices_[chunk], last = first_vertices_[chunk + 1];
      for (Index c = first, v = begin; c < last; c += clusters_.leads(v++)) leaders_[c] = v;
      for (Index c = first; c < last; ++c) {
        for (Index v = leaders_[c]; v != none; v = clusters_.next(v)) {
          coarse_.coarse_vertex[v] = c;
          edges += fine_.degree(v);
        }
      }
      fine_edges_[chunk] = edges;
    });
  }

  /// The edges of the clusters led from a chunk. Their starts count from the chunk's first edge.
  Edges merge_edges(Index chunk) {
    Edges edges{Array<Index>(fine_edges_[chunk] + 1), Array<float>(fine_edges_[chunk] + 1)};
    Array<float> sums(first_vertices_.back(), 0.0F);
    const Index* const coarse_vertex = coarse_.coarse_vertex.data();
    Index* const neighbours = edges.neighbours.data();
    Offset end = 0;
    for (Index c = first_vertices_[chunk]; c < first_vertices_[chunk + 1]; ++c) {
      const Offset begin = end;
      sums[c] = 1;  // Keeps c out of its own list.
      for (Index v = leaders_[c]; v != none; v = clusters_.next(v)) {
        for (Offset edge = fine_.starts[v], last = fine_.starts[v + 1]; edge < last; ++edge) {
          const Index neighbour = coarse_vertex[fine_.neighbours[edge]];
          neighbours[end] = neighbour;
          end += !(sums[neighbour] > 0);
          sums[neighbour] += strengths_.empty() ? 1.0F : strengths_[edge];
        }
      }
      sums[c] = 0;
      for (Offset edge = begin; edge < end; ++edge) edges.strengths[edge] = std::exchange(sums[neighbours[edge]], 0.0F);
      coarse_.graph.starts[c + 1] = end;
      coarse_.graph.weights[c] = clusters_.weight(leaders_[c]);
    }
    edges.neighbours.resize(end);
    edges.strengths.resize(end);
    return edges;
  }

  const Graph& fine_;
  std::span<const float> strengths_;
  const Clusters& clusters_;
  Chunks chunks_;
  std::vector<Index> first_vertices_;  ///< For each chunk, the first coarse vertex whose leader lies in it.
  std::vector<Offset> fine_edges_;     ///< For each chunk, the edge ends of the clusters led from it.
  Array<Index> leaders_;               ///< For each coarse vertex.
  CoarseGraph coarse_;
};

}  // namespace

CoarseGraph coarsen(Runtime& runtime, const Graph& fine, std::span<const float> strengths, const ClusterRules& rules) {
  Clusters clusters(fine, strengths, rules);
  clusters.form(runtime);
  return Contraction(fine, strengths, clusters).run(runtime);
}

}  // namespace sluice::dissection

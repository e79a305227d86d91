// The lightest set of vertices that cuts a band is as heavy as the greatest flow across it, when each vertex lets its
// weight through and edges have no limit.

#include "ordering/dissection/flow.hpp"

#include <limits>

namespace sluice::dissection {
namespace {

/// The vertices around a separator, numbered from 0.
struct Band {
  std::vector<Index> members;
  Graph graph;
  std::array<std::vector<Index>, 2> shores;  ///< The members next to the rest of the left, and of the right.
};

Band cut_band(const Graph& graph, const Separator& separator, Index breadth) {
  Band band;
  Array<Index> numbers(graph.vertices(), none);
  for (const Index v : separator.vertices) {
    numbers[v] = count(band.members);
    band.members.push_back(v);
  }
  std::array<Index, 2> places = {breadth, breadth};
  const Offset total = separator.weights[left] + separator.weights[right];
  const auto spare = [&](Side side) {
    return std::max<Offset>(separator.weights[side] - 0.3 * total, separator.weights[side] / 8);
  };
  std::array<Offset, 2> room = {spare(left), spare(right)};
  for (Index k = 0; k < count(band.members); ++k) {
    const Index v = band.members[k];
    std::array<bool, 2> ashore = {};
    for (const Index u : graph.around(v)) {
      if (numbers[u] == none) {
        const Side side = separator.sides[u];
        if (places[side] == 0 || room[side] < graph.weights[u]) {
          places[side] = 0;
          ashore[side] = true;
          continue;
        }
        --places[side];
        room[side] -= graph.weights[u];
        numbers[u] = count(band.members);
        band.members.push_back(u);
      }
      band.graph.neighbours.push_back(numbers[u]);
    }
    band.graph.starts.push_back(std::ssize(band.graph.neighbours));
    band.graph.weights.push_back(graph.weights[v]);
    for (const Side side : {left, right}) {
      if (ashore[side]) band.shores[side].push_back(k);
    }
  }
  return band;
}

/// Dinic's method, from the left shore to the right. Flow enters vertex v at node 2v and leaves it at node 2v + 1.
class Flow {
 public:
  explicit Flow(const Band& band)
      : band_(band),
        graph_(band.graph),
        vertices_(graph_.vertices()),
        levels_(2 * graph_.vertices()),
        queue_(2 * graph_.vertices() + 1) {
    for (const Index v : band.shores[right]) vertices_[v].drains = true;
    while (find_levels(left)) {
      for (Vertex& vertex : vertices_) vertex.tried = 0;
      for (const Index v : band.shores[left]) {
        while (levels_[2 * v] == 0 && find_path(2 * v)) augment();
      }
    }
  }

  /// The sides that the members take under the lightest cut nearest to a shore.
  std::vector<Side> cut_near(Side shore) {
    if (shore == right) find_levels(right);
    std::vector<Side> sides(graph_.vertices());
    for (Index v = 0; v < graph_.vertices(); ++v) {
      sides[v] = levels_[2 * v + 1] != none ? shore : levels_[2 * v] != none ? middle : opposite(shore);
    }
    return sides;
  }

 private:
  /// The flow along an edge. Few edges carry any, so each vertex lists those that do.
  struct Stream {
    std::array<Index, 2> ends;  ///< Upstream (left) and downstream (right).
    std::array<Index, 2> next;  ///< The next stream from the left into its lower end, and to the right from its upper.
    Index amount;
  };

  struct Vertex {
    Index through = 0;
    std::array<Index, 2> streams = {none, none};  ///< The first from the left, and the first to the right.
    Index tried = 0;                              ///< How many neighbours have proved to be dead ends in this phase.
    bool drains = false;
  };

  /// Searches breadth first from a shore wherever more could flow, and says whether that reached the right shore.
  /// Seen from the right everything is mirrored: node 2v is then where the flow leaves v.
  bool find_levels(Side shore) {
    std::fill(levels_.begin(), levels_.end(), none);
    Index* const levels = levels_.data();
    Index* const queue = queue_.data();
    Index tail = 0;
    const auto reach = [&](Index node, Index level) {
      if (levels[node] != none) return;
      levels[node] = level;
      queue[tail++] = node;
    };
    for (const Index v : band_.shores[shore]) reach(2 * v, 0);
    bool drained = false;
    for (Index head = 0; head < tail; ++head) {
      const Index node = queue[head], v = node / 2, level = levels[node] + 1;
      const Vertex& vertex = vertices_[v];
      if (node % 2 == 0) {
        if (vertex.through < graph_.weights[v]) reach(node + 1, level);
        for (Index s = vertex.streams[shore]; s != none; s = streams_[s].next[shore]) {
          if (streams_[s].amount > 0) reach(2 * streams_[s].ends[shore] + 1, level);
        }
      } else if (shore == left && vertex.drains) {
        drained = true;
      } else {
        if (vertex.through > 0) reach(node - 1, level);
        for (const Index u : graph_.around(v)) reach(2 * u, level);
      }
    }
    return drained;
  }

  /// A node on the next level to which more can flow, if any.
  Index next_node(Index node) {
    const Index v = node / 2, level = levels_[node] + 1;
    Vertex& vertex = vertices_[v];
    if (node % 2 == 0) {
      if (levels_[node + 1] == level && vertex.through < graph_.weights[v]) return node + 1;
      for (Index s = vertex.streams[left]; s != none; s = streams_[s].next[left]) {
        const Index upstream = 2 * streams_[s].ends[left] + 1;
        if (streams_[s].amount > 0 && levels_[upstream] == level) return upstream;
      }
      return none;
    }
    const auto around = graph_.around(v);
    for (Index k = vertex.tried; k < count(around); ++k) {
      if (levels_[2 * around[k]] == level) return 2 * around[vertex.tried = k];
    }
    vertex.tried = count(around);
    return vertex.through > 0 && levels_[node - 1] == level ? node - 1 : none;
  }

  /// Searches depth first for the right shore, and takes the dead ends out of the levels.
  bool find_path(Index source) {
    path_.assign(1, source);
    while (!path_.empty()) {
      const Index node = path_.back();
      if (node % 2 == 1 && vertices_[node / 2].drains) return true;
      if (const Index next = next_node(node); next != none) {
        path_.push_back(next);
      } else {
        levels_[node] = none;
        path_.pop_back();
      }
    }
    return false;
  }

  /// The flow along the edge from one vertex to another.
  Index& stream(Index from, Index to) {
    Index& first = vertices_[to].streams[left];
    for (Index s = first; s != none; s = streams_[s].next[left]) {
      if (streams_[s].ends[left] == from) return streams_[s].amount;
    }
    streams_.push_back({{from, to}, {first, vertices_[from].streams[right]}, 0});
    first = vertices_[from].streams[right] = count(streams_) - 1;
    return streams_.back().amount;
  }

  void augment() {
    Index amount = std::numeric_limits<Index>::max();
    for (Index k = 0; k + 1 < count(path_); ++k) {
      const Index v = path_[k] / 2, u = path_[k + 1] / 2;
      const bool entry = path_[k] % 2 == 0;
      if (u == v) amount = std::min(amount, entry ? graph_.weights[v] - vertices_[v].through : vertices_[v].through);
      if (u != v && entry) amount = std::min(amount, stream(u, v));
    }
    for (Index k = 0; k + 1 < count(path_); ++k) {
      const Index v = path_[k] / 2, u = path_[k + 1] / 2;
      const bool entry = path_[k] % 2 == 0;
      if (u == v) {
        vertices_[v].through += entry ? amount : -amount;
      } else if (entry) {
        stream(u, v) -= amount;
      } else {
        stream(v, u) += amount;
      }
    }
  }

  const Band& band_;
  const Graph& graph_;
  std::vector<Vertex> vertices_;
  std::vector<Stream> streams_;
  Array<Index> levels_;  ///< For each node, its distance from the shore.
  Array<Index> queue_;
  std::vector<Index> path_;
};

/// Puts the members of a band on new sides, if that is cheaper.
bool adopt(const Band& band, const std::vector<Side>& sides, Separator& separator) {
  SideWeights weights = separator.weights;
  for (Index k = 0; k < count(sides); ++k) {
    weights[separator.sides[band.members[k]]] -= band.graph.weights[k];
    weights[sides[k]] += band.graph.weights[k];
  }
  if (cost(weights) >= separator.cost()) return false;
  separator.weights = weights;
  separator.vertices.clear();
  for (Index k = 0; k < count(sides); ++k) {
    separator.sides[band.members[k]] = sides[k];
    if (sides[k] == middle) separator.vertices.push_back(band.members[k]);
  }
  return true;
}

}  // namespace

bool refine_by_flow(const Graph& graph, Separator& separator, Index breadth) {
  const Band band = cut_band(graph, separator, breadth);
  Flow flow(band);
  const bool near_left = adopt(band, flow.cut_near(left), separator);
  const bool near_right = adopt(band, flow.cut_near(right), separator);
  return near_left || near_right;
}

}  // namespace sluice::dissection

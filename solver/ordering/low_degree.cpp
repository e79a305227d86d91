#include "ordering/low_degree.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/runtime/scope.hpp"

namespace sluice {
namespace {

/// The graph of the edges that `for_each_edge(visit)` tells of, in either direction and any number of times.
template <class ForEachEdge>
Graph graph_of_edges(Index vertices, ForEachEdge for_each_edge) {
  Graph graph{Array<Offset>(vertices + std::size_t{1}, 0), {}, {}};
  Offset* const ends = graph.starts.data() + 1;  // first the lists' lengths, then how far they are filled
  for_each_edge([&](Index u, Index v) { ++ends[u], ++ends[v]; });
  graph.neighbours.resize(std::reduce(ends, ends + vertices));
  Index* const lists = graph.neighbours.data();
  std::exclusive_scan(ends, ends + vertices, ends, Offset{0});
  for_each_edge([&](Index u, Index v) { lists[ends[u]++] = v, lists[ends[v]++] = u; });

  Array<Index> listed_by(vertices, none);
  Offset kept = 0;
  for (Offset v = 0, k = 0; v < vertices; ++v) {
    listed_by[v] = static_cast<Index>(v);
    for (const Offset end = ends[v]; k < end; ++k) {
      const Index u = lists[kept] = lists[k];
      kept += std::exchange(listed_by[u], v) != v;
    }
    ends[v] = kept;
  }
  graph.neighbours.resize(kept);
  return graph;
}

}  // namespace

LowDegreeElimination::LowDegreeElimination(const SparseRows& pattern, bool is_symmetric) {
  const Index order = pattern.order();
  vertices_.resize(order);
  lists_.reserve(3 * pattern.entries() + order);
  is_symmetric ? list_rows(pattern) : list_rows_and_columns(pattern);
  order_.reserve(order);
  for (Index limit = 1; limit <= most_neighbours && count(order_) < order; ++limit) sweep(limit);
}

void LowDegreeElimination::list_rows(const SparseRows& pattern) {
  lists_.resize(pattern.entries());
  for (Index v = 0; v < count(vertices_); ++v) {
    const auto start = static_cast<Index>(pattern.starts[v]), end = static_cast<Index>(pattern.starts[v + 1]);
    Index kept = start;
    for (Index k = start; k < end; ++k) kept += (lists_[kept] = pattern.cols[k]) != v;
    vertices_[v] = {start, kept - start, end - start, none};
  }
}

void LowDegreeElimination::list_rows_and_columns(const SparseRows& pattern) {
  for (Index v = 0; v < count(vertices_); ++v) vertices_[v] = {0, 0, count(pattern.row(v)), none};
  for (Offset k = 0; k < pattern.entries(); ++k) ++vertices_[pattern.cols[k]].room;
  Index end = 0;
  for (Vertex& vertex : vertices_) vertex.start = std::exchange(end, end + vertex.room);
  lists_.resize(end);
  for (Index i = 0; i < count(vertices_); ++i) {
    for (const Index j : pattern.row(i)) {
      lists_[vertices_[j].start + vertices_[j].length] = i;
      vertices_[j].length += i != j;
    }
  }
  for (Index v = 0; v < count(vertices_); ++v) {
    Vertex& vertex = vertices_[v];
    const Index listed = vertex.mark = -2 - v;  // which is no pivot
    for (const Index u : list(vertex)) vertices_[u].mark = listed;
    Index* const first = lists_.data() + vertex.start;
    Index length = vertex.length;
    for (const Index u : pattern.row(v)) length += vertices_[first[length] = u].mark != listed;
    vertex.length = length;
  }
}

/// Eliminates until no vertex has at most `limit` neighbours. One start can take a whole chain. So halfway it is broken
/// off, and the rest is taken from the other end, which gives two threads a half each and costs no fill.
void LowDegreeElimination::sweep(Index limit) {
  const Index total = count(vertices_), half = (total - count(order_)) / 2;
  const auto is_due = [&](Index v) { return vertices_[v].length <= limit && !vertices_[v].is_eliminated(); };
  Index v = 0;
  while (v < total && (!is_due(v) || eliminate_from(v, limit, half))) ++v;
  if (v == total) return;
  for (Array<Index>& waiting : waiting_) waiting.clear();
  for (v = total - 1; v >= 0; --v) {
    if (is_due(v)) eliminate_from(v, limit, total);
  }
}

/// Goes on with the vertices whose degrees have thereby come to be at most `limit`, the least first. Returns false if
/// it has stopped because there were more than `most`.
bool LowDegreeElimination::eliminate_from(Index first, Index limit, Index most) {
  eliminate(first, limit);
  for (Index degree = 0, done = 1; degree <= limit;) {
    if (waiting_[degree].empty()) {
      ++degree;
      continue;
    }
    const Index v = waiting_[degree].back();
    waiting_[degree].pop_back();
    if (vertices_[v].length != degree || vertices_[v].is_eliminated()) continue;
    if (++done > most) return false;
    eliminate(v, limit);
    degree = std::max(degree - 1, 0);  // Each neighbour is now joined to all the others.
  }
  return true;
}

void LowDegreeElimination::eliminate(Index pivot, Index limit) {
  if (order_.size() % 4096 == 0) runtime::checkpoint();
  order_.push_back(pivot);
  Vertex& own = vertices_[pivot];
  own.room = none;
  own.mark = pivot;
  std::array<Index, most_neighbours> copy;  // since the lists may move
  const std::span<Index> border(copy.data(), own.length);
  for (Index k = 0; k < own.length; ++k) vertices_[border[k] = lists_[own.start + k]].mark = pivot;

  for (Index k = 0; k < count(border); ++k) {
    const Index v = border[k];
    if (vertices_[v].is_heavy()) {
      for (const Index u : border.first(k)) {
        if (vertices_[u].is_heavy()) heavy_edges_.push_back({u, v});
      }
    } else {
      join(v, pivot, border);
      if (vertices_[v].length <= limit) waiting_[vertices_[v].length].push_back(v);
    }
  }
}

/// Replaces the pivot by its border in the list of v.
void LowDegreeElimination::join(Index v, Index pivot, std::span<const Index> border) {
  Vertex& vertex = vertices_[v];
  Index* first = lists_.data() + vertex.start;
  Index kept = 0;
  for (const Index u : list(vertex)) {
    first[kept] = u;
    kept += vertices_[u].mark != pivot;
  }
  vertex.length = kept + count(border) - 1;
  if (vertex.length > vertex.room) {
    const Index old_start = std::exchange(vertex.start, count(lists_));
    vertex.room = std::min(2 * vertex.length, longest_list + most_neighbours);
    lists_.resize(vertex.start + vertex.room);
    first = lists_.data() + vertex.start;
    std::copy_n(lists_.data() + old_start, kept, first);
  }
  for (Index k = 0, last = count(border) - 1; k < last; ++k) first[kept + k] = border[border[k] == v ? last : k];
}

LowDegreeElimination::Core LowDegreeElimination::core() const {
  Core core;
  if (order_.size() == vertices_.size()) return core;
  Array<Index> numbers(vertices_.size());
  core.originals.reserve(vertices_.size() - order_.size());
  for (Index v = 0; v < count(vertices_); ++v) {
    numbers[v] = vertices_[v].is_eliminated() ? none : count(core.originals);
    if (numbers[v] != none) core.originals.push_back(v);
  }
  core.graph = graph_of_edges(count(core.originals), [&](auto visit) {
    for (const auto [u, v] : heavy_edges_) visit(numbers[u], numbers[v]);
    for (const Index v : core.originals) {
      for (const Index u : list(vertices_[v])) {
        // Of two lists that are up to date, one is enough.
        if (numbers[u] != none && (u < v || vertices_[u].is_heavy())) visit(numbers[u], numbers[v]);
      }
    }
  });
  core.graph.weights.assign(core.originals.size(), 1);
  return core;
}

}  // namespace sluice

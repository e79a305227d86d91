// Minimum degree for the vertices that have few neighbours, which in a very sparse matrix are nearly all. Their fill is
// so little that it is quickest to write it down, edge by edge.
#pragma once

#include <array>
#include <utility>

#include "core/sparse.hpp"
#include "ordering/graph.hpp"

namespace sluice {

class LowDegreeElimination {
 public:
  /// Its lists are numbered with 32 bits, and stay under 100 times the entries.
  static constexpr Offset most_entries = 1 << 24;

  /// Eliminates vertices of the graph of A + A' for as long as one has at most `most_neighbours`.
  LowDegreeElimination(const SparseRows& pattern, bool is_symmetric);

  /// The eliminated vertices.
  const Array<Index>& order() const { return order_; }
  /// The neighbours that one of them had when it was eliminated.
  std::span<const Index> border(Index v) const { return list(vertices_[v]); }

  /// The graph that is left, with its fill.
  struct Core {
    Graph graph;
    Array<Index> originals;
  };
  Core core() const;

 private:
  static constexpr Index most_neighbours = 5;
  /// A vertex with a longer list is *heavy*. Each neighbour's elimination would have to read that list, so it is left
  /// out of date, and the vertex stays for the core.
  static constexpr Index longest_list = 32;

  struct Vertex {
    Index start;  ///< Of its list of neighbours.
    Index length;
    Index room;  ///< For that list. `none` once the vertex is eliminated.
    Index mark;  ///< The last pivot that was this vertex or its neighbour.

    bool is_heavy() const { return length > longest_list; }
    bool is_eliminated() const { return room == none; }
  };

  std::span<const Index> list(const Vertex& vertex) const {
    return {lists_.data() + vertex.start, static_cast<std::size_t>(vertex.length)};
  }
  void list_rows(const SparseRows& pattern);
  void list_rows_and_columns(const SparseRows& pattern);
  void sweep(Index limit);
  bool eliminate_from(Index first, Index limit, Index most);
  void eliminate(Index pivot, Index limit);
  void join(Index v, Index pivot, std::span<const Index> border);

  Array<Vertex> vertices_;
  Array<Index> lists_;
  Array<std::array<Index, 2>> heavy_edges_;  ///< Fill between heavy vertices, which is in no list.
  /// By their degree, the vertices that are due. One whose degree has changed since is passed over.
  std::array<Array<Index>, most_neighbours + 1> waiting_;
  Array<Index> order_;
};

}  // namespace sluice

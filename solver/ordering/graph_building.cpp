#include "ordering/graph_building.hpp"

#include "core/scans.hpp"

namespace sluice {
namespace {

/// Makes a graph whose vertex v has at most `room[v + 1] - room[v]` neighbours. `list(v, out)` writes them and returns
/// their end. Each run of vertices fills a buffer of its own, so they are listed only once.
template <class List>
Graph build_graph(runtime::Runtime& rt, const Array<Offset>& room, List list) {
  const std::vector<Index> cuts = even_cuts(rt, room);
  std::vector<Array<Index>> buffers(cuts.size() - 1);
  Array<Index> degrees(room.size() - 1);
  runtime::parallel_for(rt, count(buffers), [&](Offset run) {
    List own_list = list;
    buffers[run].resize(room[cuts[run + 1]] - room[cuts[run]]);
    Index* out = buffers[run].data();
    for (Index v = cuts[run]; v < cuts[run + 1]; ++v) {
      Index* const end = own_list(v, out);
      degrees[v] = static_cast<Index>(end - out);
      out = end;
    }
    buffers[run].resize(out - buffers[run].data());
  });
  Graph graph;
  graph.starts = running_sums<Offset>(rt, count(degrees), [&](Index v) { return degrees[v]; });
  if (buffers.size() == 1) {
    graph.neighbours = std::move(buffers[0]);
    return graph;
  }
  graph.neighbours.resize(graph.starts.back());
  runtime::parallel_for(rt, count(buffers), [&](Offset run) {
    std::copy(buffers[run].begin(), buffers[run].end(), graph.neighbours.begin() + graph.starts[cuts[run]]);
  });
  return graph;
}

/// Writes the union of two sorted sets, without `v`.
Index* unite(std::span<const Index> a, std::span<const Index> b, Index v, Index* out) {
  if (std::equal(a.begin(), a.end(), b.begin(), b.end())) return std::remove_copy(a.begin(), a.end(), out, v);
  return std::remove(out, std::set_union(a.begin(), a.end(), b.begin(), b.end(), out), v);
}

/// A symmetric pattern without its diagonal.
Graph without_loops(runtime::Runtime& rt, const SparseRows& rows) {
  Graph graph;
  graph.starts = running_sums<Offset>(rt, rows.order(), [&](Index v) {
    Index degree = 0;
    for (const Index u : rows.row(v)) degree += u != v;
    return degree;
  });
  graph.neighbours.resize(graph.starts.back());
  for_each_row(rt, graph.starts, [&](Index v) {
    const Index* const row = rows.row(v).data();
    const bool has_loop = graph.degree(v) < count(rows.row(v));
    Index* const out = graph.neighbours.data() + graph.starts[v];
    if (!has_loop) return static_cast<void>(std::copy_n(row, graph.degree(v), out));
    for (Index k = 0, degree = graph.degree(v); k < degree; ++k) out[k] = row[k + static_cast<int>(row[k] >= v)];
  });
  graph.weights = tabulate<Index>(rt, rows.order(), [](Offset) { return 1; });
  return graph;
}

Array<Index> group_weights(runtime::Runtime& rt, const Graph& graph, const Groups& groups) {
  return tabulate<Index>(rt, groups.size(), [&](Index g) {
    Index weight = 0;
    for (const Index v : groups.members_of(g)) weight += graph.weights[v];
    return weight;
  });
}

std::uint64_t scrambled(std::uint64_t v) {
  v = (v + 1) * 0x9E3779B97F4A7C15;
  return (v ^ (v >> 29)) * v;
}

/// For neighbours u and v of equal degree.
bool are_twins(const Graph& graph, Index u, Index v) {
  const Index* other = graph.around(v).data();
  for (const Index w : graph.around(u)) {
    if (w == v) continue;
    if (*other == u) ++other;
    if (*other++ != w) return false;
  }
  return true;
}

}  // namespace

Graph symmetric_graph(runtime::Runtime& rt, const SparseRows& rows, const SparseRows& columns,
                      const Array<Index>& row_of_col) {
  if (&rows == &columns && std::ranges::is_sorted(row_of_col)) return without_loops(rt, rows);
  const Array<Index> col_of_row = inverse_permutation(rt, row_of_col);
  const auto row = [&](Index v) { return rows.row(row_of_col.empty() ? v : row_of_col[v]); };
  const Array<Offset> room =
      running_sums<Offset>(rt, rows.order(), [&](Index v) { return row(v).size() + columns.row(v).size(); });
  Graph graph = build_graph(rt, room, [&, column = std::vector<Index>()](Index v, Index* out) mutable {
    if (row_of_col.empty()) return unite(row(v), columns.row(v), v, out);
    column.clear();
    for (const Index i : columns.row(v)) column.push_back(col_of_row[i]);
    std::sort(column.begin(), column.end());
    return unite(row(v), column, v, out);
  });
  graph.weights = tabulate<Index>(rt, rows.order(), [](Offset) { return 1; });
  return graph;
}

Groups::Groups(runtime::Runtime& rt, const Array<Index>& leaders) {
  const Index n = count(leaders);
  const Array<Index> numbers = running_sums<Index>(rt, n, [&](Index v) { return leaders[v] == v; });
  group_of = tabulate<Index>(rt, n, [&](Index v) { return leaders[v] == none ? none : numbers[leaders[v]]; });
  const Array<Index> followers = indices_where(rt, n, [&](Index v) { return leaders[v] != v && leaders[v] != none; });
  Array<Index> sizes = tabulate<Index>(rt, numbers.back(), [](Offset) { return 1; });
  for (const Index v : followers) ++sizes[group_of[v]];
  starts = running_sums<Index>(rt, count(sizes), [&](Index g) { return sizes[g]; });
  members.resize(starts.back());
  for_each_index(rt, n, [&](Index v) {
    if (leaders[v] == v) members[starts[numbers[v]]] = v;
  });
  for (const Index v : followers) members[starts[group_of[v] + 1] - --sizes[group_of[v]]] = v;
}

Array<Index> Groups::expand(runtime::Runtime& rt, const Array<Index>& groups) const {
  const auto firsts = running_sums<Index>(rt, count(groups), [&](Index k) { return members_of(groups[k]).size(); });
  Array<Index> vertices;
  vertices.reserve(group_of.size());
  vertices.resize(firsts.back());
  for_each_index(rt, count(groups), [&](Index k) {
    Index place = firsts[k];
    for (const Index v : members_of(groups[k])) vertices[place++] = v;
  });
  return vertices;
}

Graph contract(runtime::Runtime& rt, const Graph& graph, const Groups& groups) {
  const Array<Offset> room = running_sums<Offset>(rt, groups.size(), [&](Index g) {
    Offset degrees = 0;
    for (const Index v : groups.members_of(g)) degrees += graph.degree(v);
    return degrees;
  });
  Graph contracted = build_graph(rt, room, [&](Index g, Index* out) {
    Index* end = out;
    for (const Index v : groups.members_of(g)) {
      for (const Index u : graph.around(v)) {
        if (groups.group_of[u] != none && groups.group_of[u] != g) *end++ = groups.group_of[u];
      }
    }
    if (!std::is_sorted(out, end)) std::sort(out, end);
    return std::unique(out, end);
  });
  contracted.weights = group_weights(rt, graph, groups);
  return contracted;
}

Array<Index> first_twins(runtime::Runtime& rt, const Graph& graph, const Array<Index>& followed) {
  Array<std::uint64_t> hashes(graph.vertices());
  for_each_row(rt, graph.starts, [&](Index v) {
    std::uint64_t hash = scrambled(v);
    for (const Index u : graph.around(v)) hash += scrambled(u);
    hashes[v] = followed.empty() || followed[v] == v ? hash : ~scrambled(v);
  });
  Array<Index> leaders(graph.vertices());
  std::atomic<Offset> saved = 0;
  for_row_runs(rt, graph.starts, [&](Index begin, Index end) {
    Offset saved_here = 0;
    for (Index v = begin; v < end; ++v) {
      leaders[v] = v;
      for (const Index u : graph.around(v)) {
        if (u > v) break;
        if (hashes[u] != hashes[v] || graph.degree(u) != graph.degree(v) || !are_twins(graph, u, v)) continue;
        leaders[v] = u;
        saved_here += graph.degree(v);
        break;
      }
    }
    saved += saved_here;
  });
  if (10 * saved <= graph.starts.back()) return {};
  return leaders;
}

Graph contract_twins(runtime::Runtime& rt, const Graph& graph, const Groups& twins) {
  const auto leader = [&](Index g) { return twins.members[twins.starts[g]]; };
  const Array<Offset> room = running_sums<Offset>(rt, twins.size(), [&](Index g) { return graph.degree(leader(g)); });
  Graph contracted = build_graph(rt, room, [&](Index g, Index* out) {
    for (const Index u : graph.around(leader(g))) {
      if (leader(twins.group_of[u]) == u) *out++ = twins.group_of[u];
    }
    return out;
  });
  contracted.weights = group_weights(rt, graph, twins);
  return contracted;
}

}  // namespace sluice

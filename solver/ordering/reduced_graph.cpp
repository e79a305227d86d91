#include "ordering/reduced_graph.hpp"

#include <cmath>
#include <tuple>

#include "core/scans.hpp"

namespace sluice {
namespace {

/// A vertex of very high degree would be eliminated late in any case. Until then it costs minimum degree the square of
/// its degree, and hides the graph's shape from the dissection. Lesser hubs count as dense too, if together they would
/// cost much more time than the rest of the graph, and than one front that holds them all.
Array<Index> dense_vertices(runtime::Runtime& rt, const Graph& graph) {
  const double vertices = std::max(graph.vertices(), 1);
  const double mean = static_cast<double>(graph.starts.back()) / vertices;
  const double dense =
      std::min(std::max(40 * mean, 2 * std::sqrt(vertices)), std::max(10 * std::sqrt(vertices), 4 * mean));
  const double lesser = std::min(40 * mean, dense);
  Array<Index> hubs = indices_where(rt, graph.vertices(), [&](Index v) { return graph.degree(v) > lesser; });
  double scans = 0;
  for (const Index v : hubs) scans += graph.degree(v) > dense ? 0 : std::pow(graph.degree(v), 2);
  if (scans < 30 * vertices * (1 + mean) || 30 * scans < std::pow(count(hubs), 3)) {
    std::erase_if(hubs, [&](Index v) { return graph.degree(v) <= dense; });
  }
  return hubs;
}

}  // namespace

ReducedGraph::ReducedGraph(runtime::Runtime& rt, const Graph& whole, const Array<Index>& leaders) : whole_(whole) {
  const Index n = whole.vertices();
  const Array<Index> hubs = dense_vertices(rt, whole);
  if (hubs.empty() && leaders.empty()) return;
  if (hubs.empty()) {
    groups_.emplace(rt, leaders);
  } else {
    const auto leader = [&](Index v) { return leaders.empty() ? v : leaders[v]; };
    std::vector<bool> aside(n, false);
    for (const Index hub : hubs) aside[leader(hub)] = true;
    dense_ = indices_where(rt, n, [&](Index v) -> bool { return aside[leader(v)]; });
    std::ranges::sort(dense_, {},
                      [&](Index v) { return std::tuple(whole.degree(leader(v)), leader(v), v != leader(v), v); });
    groups_.emplace(rt, tabulate<Index>(rt, n, [&](Index v) { return aside[leader(v)] ? none : leader(v); }));
  }
  reduced_ = contract(rt, whole, *groups_);
}

Array<Index> ReducedGraph::expand(runtime::Runtime& rt, Array<Index> order) const {
  if (!groups_) return order;
  order = groups_->expand(rt, order);
  append(order, dense_);
  return order;
}

}  // namespace sluice

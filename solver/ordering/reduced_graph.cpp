#include "ordering/reduced_graph.hpp"

#include <cmath>

#include "core/loops.hpp"

namespace sluice {
namespace {

/// A vertex of higher degree would be eliminated late in any case. Until then it would make minimum degree quadratic,
/// and hide the graph's shape from the dissection.
double dense_degree(const Graph& graph) {
  const double vertices = std::max(graph.vertices(), 1);
  const double mean = static_cast<double>(graph.starts.back()) / vertices;
  return std::min(std::max(40 * mean, 2 * std::sqrt(vertices)), std::max(10 * std::sqrt(vertices), 4 * mean));
}

}  // namespace

ReducedGraph::ReducedGraph(runtime::Runtime& rt, const Graph& whole, const Array<Index>& leaders) : whole_(whole) {
  if (!leaders.empty()) reduce(rt, leaders);
  set_dense_aside(rt);
}

void ReducedGraph::reduce(runtime::Runtime& rt, const Array<Index>& leaders) {
  Groups groups(leaders);
  reduced_ = contract(rt, graph(), groups);
  reductions_.push_back(std::move(groups));
}

void ReducedGraph::set_dense_aside(runtime::Runtime& rt) {
  const Graph& full = graph();
  const double limit = dense_degree(full);
  for (Index v = 0; v < full.vertices(); ++v) {
    if (full.degree(v) > limit) dense_.push_back(v);
  }
  if (dense_.empty()) return;
  std::stable_sort(dense_.begin(), dense_.end(), [&](Index u, Index v) { return full.degree(u) < full.degree(v); });
  reduce(rt, tabulate<Index>(rt, full.vertices(), [&](Index v) { return full.degree(v) > limit ? none : v; }));
}

Array<Index> ReducedGraph::expand(Array<Index> order) const {
  for (auto groups = reductions_.rbegin(); groups != reductions_.rend(); ++groups) {
    order = groups->expand(order);
    if (groups == reductions_.rbegin()) order.insert(order.end(), dense_.begin(), dense_.end());
  }
  return order;
}

}  // namespace sluice

#include "ordering/dissection/dissection.hpp"

#include <cmath>

#include "core/loops.hpp"
#include "ordering/dissection/cut.hpp"
#include "ordering/dissection/leaf.hpp"
#include "ordering/dissection/part.hpp"
#include "ordering/dissection/peel.hpp"

namespace sluice {
namespace dissection {
namespace {

/// A graph without small separators is better left to minimum degree. The limit on depth bounds the time and the stack
/// when cut after cut takes off only a crumb.
bool is_worth_using(const Separator& separator, Index cuts_above) {
  constexpr Index most_cuts = 100;
  return std::isfinite(separator.cost()) && 3.0 * separator.weights[middle] <= separator.total() &&
         cuts_above < most_cuts;
}

/// In a dense graph even a small part holds many flops, which minimum degree orders worse than a cut does.
Index leaf_vertices(const Graph& graph, Index leaf_size) {
  constexpr double usual_degree = 14;
  const double degree = static_cast<double>(graph.starts.back()) / std::max(graph.vertices(), 1);
  return static_cast<Index>(std::ceil(leaf_size / std::clamp(degree / usual_degree, 1.0, 4.0)));
}

class Dissection {
 public:
  Dissection(Runtime& runtime, const Graph& whole, const DissectionOptions& options)
      : runtime_(runtime), whole_(whole), options_(options), numbers_(whole.vertices()) {
    options_.leaf_size = leaf_vertices(whole, options.leaf_size);
  }

  void run(std::span<Index> order) {
    Part root;
    root.originals = tabulate<Index>(runtime_, whole_.vertices(), std::identity());
    root.covers = find_covers(runtime_, whole_);
    dissect(whole_, root, {0, options_.seed, {}}, 0, order);
  }

 private:
  void dissect(const Graph& graph, Part& part, Lineage lineage, Index cuts_above, std::span<Index> order) {
    const auto as_leaf = [&] { order_leaf(whole_, part.originals, numbers_, order, options_.shallow); };
    if (count(order) <= options_.leaf_size) return as_leaf();
    Separator separator = cut(runtime_, graph, part, lineage, options_.flops_a_second);
    if (!is_worth_using(separator, cuts_above)) return as_leaf();

    std::sort(separator.vertices.begin(), separator.vertices.end());
    auto place = order.end() - count(separator.vertices);
    for (const Index v : separator.vertices) numbers_[*place++ = part.originals[v]] = none;
    std::array<Part, 2> halves = split(runtime_, graph, part, separator, options_.leaf_size);
    const Offset effort = 8 * work(graph);
    part = {};
    separator = {};
    const std::array<std::span<Index>, 2> orders = {
        order.first(halves[left].originals.size()),
        order.subspan(halves[left].originals.size(), halves[right].originals.size())};
    for_each_index(runtime_, 2, effort, [&](Index side) {
      dissect(halves[side].graph, halves[side], lineage.of_half(side), cuts_above + 1, orders[side]);
    });
  }

  Runtime& runtime_;
  const Graph& whole_;
  DissectionOptions options_;
  Array<Index> numbers_;  ///< Scratch for the leaves, and `none` in the separators.
};

}  // namespace
}  // namespace dissection

Array<Index> nested_dissection(runtime::Runtime& runtime, const Graph& graph, const DissectionOptions& options) {
  Array<Index> order(graph.vertices());
  const std::optional<dissection::Peeled> core = dissection::peel(runtime, graph, order);
  const Graph& rest = core ? core->graph : graph;
  const std::span<Index> tail = std::span(order).last(rest.vertices());
  dissection::Dissection(runtime, rest, options).run(tail);
  if (core) for_each_index(runtime, count(tail), [&](Index k) { tail[k] = core->originals[tail[k]]; });
  return order;
}

}  // namespace sluice

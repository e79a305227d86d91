#include "ordering/dissection/dissection.hpp"

#include <cmath>

#include "core/loops.hpp"
#include "ordering/dissection/errand.hpp"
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
      : runtime_(runtime), whole_(whole), options_(options), numbers_(whole.vertices()) {}

  void run(std::span<Index> order, Helpers* helpers) {
    options_.leaf_size = leaf_vertices(whole_, options_.leaf_size);
    Part root;
    root.originals = tabulate<Index>(runtime_, whole_.vertices(), std::identity());
    root.covers = find_covers(runtime_, whole_);
    dissect(whole_, root, {0, options_.seed, {}}, 0, order, helpers);
  }

  /// The whole graph is the errand's surroundings.
  Array<Index> run(Part part, const Errand::Brief& brief, Helpers& helpers) {
    Array<Index> order(part.graph.vertices());
    part.originals = tabulate<Index>(runtime_, count(order), std::identity());
    part.landmarks.size = brief.landmarks;
    std::fill(numbers_.begin() + count(order), numbers_.end(), none);
    dissect(part.graph, part, brief.lineage, brief.cuts_above, order, &helpers);
    return order;
  }

 private:
  void dissect(const Graph& graph, Part& part, Lineage lineage, Index cuts_above, std::span<Index> order,
               Helpers* helpers) {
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
    const auto dissect_half = [&](Index side, Helpers* with) {
      dissect(halves[side].graph, halves[side], lineage.of_half(side), cuts_above + 1, orders[side], with);
    };
    if (helpers == nullptr || !helpers->has_idle())
      return for_each_index(runtime_, 2, effort, [&](Index side) { dissect_half(side, nullptr); });

    const auto [smaller, larger] =
        orders[left].size() < orders[right].size() ? std::pair(left, right) : std::pair(right, left);
    if (count(orders[smaller]) <= std::max(options_.leaf_size, count(orders[larger]) / 4)) {  // too little for a helper
      dissect_half(smaller, nullptr);
      return dissect_half(larger, helpers);
    }
    const Array<Index> originals = std::move(halves[smaller].originals);
    const auto wait =
        helpers->send(errand_for(std::move(halves[smaller]), originals, lineage.of_half(smaller), cuts_above + 1));
    dissect_half(larger, helpers);
    std::ranges::transform(wait(), orders[smaller].begin(), [&](Index v) { return originals[v]; });
  }

  Errand errand_for(Part part, const Array<Index>& originals, Lineage lineage, Index cuts_above) {
    Graph surroundings = graph_with_halo(whole_, originals, numbers_);
    surroundings.neighbours.resize(surroundings.starts.back());
    return {{{options_, lineage, cuts_above, part.landmarks.size}}, std::move(part), std::move(surroundings)};
  }

  Runtime& runtime_;
  const Graph& whole_;
  DissectionOptions options_;
  Array<Index> numbers_;  ///< Scratch for the leaves, and `none` in the separators.
};

}  // namespace

Array<Index> dissect_with(Runtime& runtime, const Graph& graph, const DissectionOptions& options, Helpers* helpers) {
  Array<Index> order(graph.vertices());
  const std::optional<Peeled> core = peel(runtime, graph, order);
  const Graph& rest = core ? core->graph : graph;
  const std::span<Index> tail = std::span(order).last(rest.vertices());
  Dissection(runtime, rest, options).run(tail, helpers);
  if (core) sluice::for_each_index(runtime, count(tail), [&](Index k) { tail[k] = core->originals[tail[k]]; });
  return order;
}

Array<Index> run_errand(Runtime& runtime, Errand errand, Helpers& helpers) {
  const Errand::Brief& brief = errand.brief.front();
  return Dissection(runtime, errand.surroundings, brief.options).run(std::move(errand.part), brief, helpers);
}

}  // namespace dissection

Array<Index> nested_dissection(runtime::Runtime& runtime, const Graph& graph, const DissectionOptions& options) {
  return dissection::dissect_with(runtime, graph, options, nullptr);
}

}  // namespace sluice
